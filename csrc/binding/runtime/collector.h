/* Lua's collector sees a few bytes where a device holds gigabytes, so the module prompts it. It
   never does so once the script has stopped it, and never changes its mode. */
#ifndef LC_COLLECTOR_H
#define LC_COLLECTOR_H

#include "binding/runtime/frame.h"
#include "device/memory/buffer.h"

/* A full collection. Returns whether it could run. */
bool lc_collect(lc_frame *frame);
/* Whether finding this much garbage in a pool is worth going through the whole Lua heap. */
bool lc_pays_for_collection(lc_frame *frame, const lc_pool *pool, size_t bytes);
/* Memory outside the pools may be garbage too. */
void lc_note_shared(lc_state *state, const lc_buffer *buffer);
void lc_relieve_pressure(lc_frame *frame);

/* Small arrays press by their number. Left alone, the incremental collector falls ever further
   behind a loop that makes only objects with finalizers. */
static inline bool lc_is_crowded(const lc_state *state) {
  size_t growth = state->handle_count - state->handles_kept;
  return growth > state->handle_slack && growth > state->handles_kept;
}

#endif
