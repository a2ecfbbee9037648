/* The userdata that scripts hold. */
#ifndef LC_HANDLE_H
#define LC_HANDLE_H

#include "binding/runtime/frame.h"
#include "device/event.h"
#include "distributed/communicator.h"
#include "fusion/graph_recording.h"
#include "fusion/snapshot.h"
#include "kernel/kernel.h"

/* Lives outside the userdata, so that the state's list stays whole if a finalizer cannot run. */
typedef struct {
  lc_link link;
  lc_type type;
  uint64_t number;      /* in order of creation */
  bool is_intermediate; /* of a composed operation */
  bool is_held;         /* by a tape, which alone closes it */
  bool is_number;       /* it stands for a Lua number while a tape is open */
  int holds;            /* how many nodes it is the cotangent of */
  int64_t key;          /* under which a snapshot is tracked, below 0; or 0 for any other */
  union {
    lc_array array;
    lc_snapshot snapshot;
    lc_pointers pointers;
    lc_kernel *kernel;
    lc_module *module;
    lc_graph *graph;
    lc_event *event;
    lc_communicator *group;
  };
} lc_handle;

typedef struct lc_box {
  lc_state *state;
  lc_handle *handle; /* null once closed */
  lc_type type;
} lc_box;

/* Pushes a userdata whose handle is empty. */
lc_handle *lc_push_handle(lc_frame *frame, lc_type type);
/* The same, for a closed array that will be dense or jagged. */
lc_array *lc_push_array(lc_frame *frame);
/* The same, for a tape: no scope or composed operation closes it. */
lc_handle *lc_push_held(lc_frame *frame);
void lc_close_box(lc_box *box);
void lc_close_handles(lc_state *state);

/* Comes before its array is closed. */
static inline void lc_unmark(lc_handle *handle) {
  if (handle->key) lc_snapshot_leave(&handle->snapshot);
  if (handle->holds && handle->array.buffer) handle->array.buffer->awaited -= !handle->key;
  handle->holds = 0;
}

/* Leaves the handle to the collector. */
static inline void lc_close_array_of(lc_handle *handle) {
  lc_unmark(handle);
  lc_array_close(&handle->array);
}

/* For an array that is an argument or a result. */
static inline lc_handle *lc_handle_of(const lc_array *array) {
  return LC_MEMBER(lc_handle, array, array);
}

/* Null for a value that is not this module's. */
static inline lc_box *lc_to_box(const lc_frame *frame, int index) {
  lc_box *box = lua_touserdata(frame->L, index);
  return box && lua_rawlen(frame->L, index) == sizeof *box && box->state == frame->state ? box
                                                                                         : NULL;
}

static inline bool lc_is_open(const lc_box *box) {
  if (!box->handle) return false;
  return box->type == LC_ARRAY
             ? lc_is_live(&box->handle->array)
             : box->type != LC_POINTERS || lc_is_live(&box->handle->pointers.table);
}

/* Null for anything but a live array, dense or jagged. */
static inline lc_array *lc_to_array(const lc_frame *frame, int index) {
  lc_box *box = lc_to_box(frame, index);
  return box && box->type == LC_ARRAY && lc_is_open(box) ? &box->handle->array : NULL;
}

/* LC_JAGGED where the box holds rows. */
static inline lc_type lc_type_of(const lc_box *box) {
  return box->type == LC_ARRAY && box->handle && box->handle->array.rows ? LC_JAGGED : box->type;
}

#endif
