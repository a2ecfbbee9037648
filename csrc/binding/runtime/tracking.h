/* Which arrays are tracked. lua/cuda/autograd/tape.lua has the method, and keeps the table. */
#ifndef LC_TRACKING_H
#define LC_TRACKING_H

#include "binding/runtime/handle.h"

static inline bool lc_is_taping(const lc_state *state) {
  return state->open_tapes > 0 && !state->nesting.ignores_tapes;
}

static inline int64_t lc_key_of(const lc_handle *handle) {
  return handle->key ? handle->key : (int64_t)handle->array.buffer->serial;
}

bool lc_is_tracked(const lc_frame *frame, const lc_handle *handle);

/* What a call's arguments hold, in lists too. */
typedef struct {
  int slot;        /* the first with something tracked, or 0 */
  bool has_number; /* an array that stands for one, tracked or not */
  bool has_older;  /* something that was tracked before the graph that is being recorded */
} lc_tracked;
void lc_find_tracked(const lc_frame *frame, int slot, lc_tracked *found);

/* A view of a snapshot is one too, and so is a part of a number. */
void lc_pass_on_marks(lc_handle *view, const lc_handle *source);

#define LC_CUTS_GRADIENT "use detach for a constant, or custom_grad to give it a gradient"

#endif
