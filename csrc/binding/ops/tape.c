/* What lua/cuda/autograd needs of arrays: their identity, and references of its own. */
#include <string.h>

#include "binding/args/read_argument.h"
#include "binding/openers.h"
#include "binding/runtime/tracking.h"
#include "fusion/recompute.h"

/* A snapshot may cost a copy of its whole buffer, so it has to be this share of that. */
#define LEAST_SHARE 4

static int tracked(lc_frame *frame) {
  lc_push_user_value(frame->L, LC_TRACKED);
  return 1;
}

/* Gives a mark for close_tracked. */
static int count_tapes(lc_frame *frame) {
  frame->state->open_tapes += (int)lc_integer_at(frame, 1, 0);
  lua_pushinteger(frame->L, (lua_Integer)frame->state->handles_made);
  return 1;
}

/* These four run at every tracked call, so they skip the checker. */
static lc_array *first_array(lua_State *L) {
  return lc_to_array(&(lc_frame){L, lua_touserdata(L, lua_upvalueindex(1))}, 1);
}

/* 0 for anything but an array. */
static int key_of(lua_State *L) {
  const lc_array *array = first_array(L);
  lua_pushinteger(L, array ? lc_key_of(lc_handle_of(array)) : 0);
  return 1;
}

/* Where an array lies in its buffer, packed as layouts.lua reads it, and whether it has rows. */
static int layout_of(lua_State *L) {
  const lc_array *array = first_array(L);
  if (!array) return luaL_error(L, "attempt to use a freed array");
  const char *dtype = lc_dtype_name(array->dtype), *device = lc_device_of(array)->name;
  int64_t sizes[] = {array->offset, (int64_t)array->buffer->bytes, array->shape.ndim};
  char text[sizeof sizes + 2 * sizeof array->stride + 2 * sizeof lc_device_of(array)->name],
      *end = text;
  lc_append(&end, sizes, 3, sizeof *sizes);
  lc_append(&end, array->shape.dim, (size_t)array->shape.ndim, sizeof *sizes);
  lc_append(&end, array->stride, (size_t)array->shape.ndim, sizeof *sizes);
  lc_append(&end, dtype, strlen(dtype) + 1, 1);
  lc_append(&end, device, strlen(device) + 1, 1);
  bool has_rows = array->rows != NULL;
  lua_pushlstring(L, text, (size_t)(end - text));
  lua_pushboolean(L, has_rows);
  return 2;
}

/* Whether it is all of a buffer that nothing else can see, in row-major order. */
static int is_sole(lua_State *L) {
  const lc_array *array = first_array(L);
  lua_pushboolean(L, array && array->buffer->references == 1 && !array->readonly &&
                         (size_t)lc_nbytes(array) == array->buffer->bytes &&
                         lc_is_contiguous(array));
  return 1;
}

/* Calls a function as if nothing were tracked. */
static int untracked(lua_State *L) {
  lc_nesting *nesting = &((lc_state *)lua_touserdata(L, lua_upvalueindex(1)))->nesting;
  bool before = nesting->ignores_tapes;
  nesting->ignores_tapes = true;
  int status = lua_pcall(L, lua_gettop(L) - 1, LUA_MULTRET, 0);
  nesting->ignores_tapes = before;
  return status == LUA_OK ? lua_gettop(L) : lua_error(L);
}

/* Another reference, for the tape. */
static int hold(lc_frame *frame) {
  lc_handle *held = lc_push_held(frame);
  const lc_array *array = held ? lc_get_array(frame, 1) : NULL;
  if (!array) return LC_FAILED;
  lc_array_share(&held->array, array);
  lc_pass_on_marks(held, lc_handle_of(array));
  held->is_number = false;
  held->is_awaited = !held->key; /* a snapshot may change its buffer */
  held->array.buffer->awaited += held->is_awaited;
  return 1;
}

/* Turns the only reference into an ordinary array. */
static int release(lc_frame *frame) {
  lc_array *made = lc_push_array(frame), *held = made ? lc_get_array(frame, 1) : NULL;
  if (!held) return LC_FAILED;
  lc_unmark(lc_handle_of(held));
  lc_array_move(made, held);
  made->owner = true;
  return 1;
}

/* The variant is the tape's own. It gives nothing for an array that has to be copied first: one
   whose writes the module would not see, or that is a small part of one that is being written. */
static int snapshot(lc_frame *frame) {
  bool is_held = frame->function->row.variant;
  lc_handle *handle = is_held ? lc_push_held(frame) : lc_push_handle(frame, LC_ARRAY);
  const lc_array *array = handle ? lc_get_array(frame, 1) : NULL;
  if (!array) return LC_FAILED;
  bool is_fixed =
           lc_handle_of(array)->key || (array->rows && array->buffer == array->rows->offsets),
       is_small = (size_t)lc_nbytes(array) < array->buffer->bytes / LEAST_SHARE;
  if (lc_is_exposed(array->buffer) || (is_held && is_small && !is_fixed)) return 0;
  lc_array_share(&handle->array, array);
  handle->key = lc_integer_at(frame, 2, 0);
  lc_snapshot_join(&handle->snapshot);
  if (is_held) lc_note_saved(array->buffer);
  return 1;
}

/* The rows and shape of a jagged array without its memory: each value is the first offset's first
   byte, which is false. */
static int outline(lc_frame *frame) {
  lc_array *made = lc_push_array(frame);
  const lc_array *j = made ? lc_get_array(frame, 1) : NULL;
  if (!j) return LC_FAILED;
  lc_array_share(made, &(lc_array){j->rows->offsets, j->rows, .dtype = LC_BOOL, .readonly = true,
                                   .shape = j->shape});
  return 1;
}

static int mark_number(lc_frame *frame) {
  lc_handle *handle = lc_get_handle(frame, 1);
  if (handle) handle->is_number = true;
  return lc_results(handle, 1);
}

/* For a result of the function that was differentiated, whose tape has closed. Unless another
   tracks it, it becomes what it would have been without one. Gives whether that is a number. */
static int let_out(lc_frame *frame) {
  lc_handle *handle = lc_get_handle(frame, 1);
  if (!handle) return LC_FAILED;
  bool is_constant = !lc_is_tracked(frame, handle);
  if (is_constant && handle->key) lc_snapshot_leave(&handle->snapshot), handle->key = 0;
  lua_pushboolean(frame->L, is_constant && handle->is_number);
  return lc_results(!is_constant || lc_claim(handle->array.buffer), 1);
}

static void set_held(lc_frame *frame, int set, bool is_held) {
  for (lua_pushnil(frame->L); lua_next(frame->L, set); lua_pop(frame->L, 1))
    if (lc_to_array(frame, -2)) lc_to_box(frame, -2)->handle->is_held = is_held;
}

/* Closes the arrays since the mark whose keys are in one set, unless they are in the other. */
static int close_tracked(lc_frame *frame) {
  lc_link *handles = &frame->state->handles;
  uint64_t mark = (uint64_t)lc_integer_at(frame, 1, 0);
  set_held(frame, 3, true);
  for (lc_link *link = handles->next; link != handles; link = link->next) {
    lc_handle *handle = LC_MEMBER(lc_handle, link, link);
    if (handle->number <= mark) break;
    if (handle->type != LC_ARRAY || !handle->array.buffer || handle->is_held) continue;
    if (lua_rawgeti(frame->L, 2, lc_key_of(handle)) != LUA_TNIL) lc_close_array_of(handle);
    lua_pop(frame->L, 1);
  }
  set_held(frame, 3, false);
  return 0;
}

void lc_open_tape(lua_State *L) {
  static const lc_definition functions[] = {
      {"core.tracked()", tracked},
      {"core.count_tapes(change: integer)", count_tapes, .entry = lc_enter_directly},
      {"core.key_of(value: any)", .entry = key_of},
      {"core.layout_of(a: array)", .entry = layout_of},
      {"core.is_sole(a: array)", .entry = is_sole},
      {"core.untracked(fn: function, ...: any)", .entry = untracked},
      {"core.hold(a: array)", hold, .takes_tracked = true},
      {"core.release(held: array)", release, .takes_tracked = true},
      {"core.snapshot(a: array, key: integer)", snapshot, .takes_tracked = true},
      {"core.hold_snapshot(a: array, key: integer)", snapshot, true, .takes_tracked = true},
      {"core.outline(j: jagged)", outline, .takes_tracked = true},
      {"core.mark_number(a: dense)", mark_number, .takes_tracked = true},
      {"core.let_out(a: array)", let_out, .takes_tracked = true},
      {"core.close_tracked(mark: count, keys: table, kept: table)", close_tracked,
       .entry = lc_enter_directly},
  };
  LC_DEFINE(L, functions);
}
