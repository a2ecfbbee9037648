/* cuda.event, and what cuda.await is made of. */
#include "array/operand.h"
#include "binding/args/read_argument.h"
#include "binding/openers.h"
#include "device/queue.h"
#include "fusion/calls/defer.h"

static int new_event(lc_frame *frame) {
  lc_handle *handle = lc_push_handle(frame, LC_EVENT);
  return lc_results(handle && (handle->event = lc_event_new(frame->context)), 1);
}

static lc_event *get_event(lc_frame *frame) {
  const lc_handle *handle = lc_get_handle(frame, 1);
  return handle ? handle->event : NULL;
}

static int ready(lc_frame *frame) {
  lc_event *event = get_event(frame);
  lua_pushboolean(frame->L, event && lc_event_is_ready(event));
  return lc_results(event, 1);
}

static int wait_for(lc_frame *frame) {
  lc_event *event = get_event(frame);
  return lc_results(event && lc_event_wait(event), 0);
}

static int descriptor(lc_frame *frame) {
  lc_event *event = get_event(frame);
  int number = event ? lc_event_descriptor(event) : -1;
  lua_pushinteger(frame->L, number);
  return lc_results(number >= 0, 1);
}

/* A pinned one that will have its values, once the device has got this far. */
static int send_for(lc_frame *frame) {
  lc_array *pinned = lc_push_array(frame), flat = {0};
  const lc_array *array = pinned ? lc_get_array(frame, 1) : NULL;
  bool ok =
      array && lc_contiguous(&flat, array, array->dtype) &&
      lc_array_new_in(pinned, lc_device_of(array), LC_PINNED_MEMORY, array->dtype, array->shape);
  if (ok && lc_nbytes(array) > 0) {
    lc_operand operands[] = {lc_as_target(pinned), lc_as_source(&flat)};
    ok = lc_enqueue(lc_device_of(array),
                    &(lc_command){LC_TRANSFER, 2, operands, lc_vector(lc_nbytes(array))});
  }
  lc_array_close(&flat);
  return lc_results(ok, 1);
}

/* Its values on the CPU, with no wait. */
static int collect(lc_frame *frame) {
  lc_array *copy = lc_push_array(frame);
  const lc_array *pinned = copy ? lc_get_array(frame, 1) : NULL;
  lc_device *host = pinned ? lc_host_device(frame->context) : NULL;
  if (!host || !lc_array_new(copy, host, pinned->dtype, pinned->shape)) return LC_FAILED;
  if (copy->buffer->block)
    memcpy(copy->buffer->block->data, pinned->buffer->block->data, copy->buffer->bytes);
  return 1;
}

/* These two stand in for a coroutine library, which a host need not open. */
static int can_yield(lc_frame *frame) {
  lua_pushboolean(frame->L, lua_isyieldable(frame->L));
  return 1;
}

static int yield(lc_frame *frame) { return lua_yield(frame->L, 1); }

void lc_open_events(lua_State *L) {
  static const lc_definition functions[] = {
      {"cuda.event()", new_event, .hint = "an event marks all work so far"},
      {":ready(e: event)", ready},
      {":wait(e: event)", wait_for, .hint = "there is no timeout; poll its fd"},
      {":fd(e: event)", descriptor},
      {":pollfd(e: event)", descriptor},
      {"core.send_for(a: dense)", send_for},
      {"core.collect(pinned: dense)", collect},
      {"core.can_yield()", can_yield},
      {"core.yield(event: event)", yield},
  };
  LC_DEFINE(L, functions);
}
