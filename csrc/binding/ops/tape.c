/* What lua/cuda/autograd needs of arrays: their identity, and references of its own. */
#include <string.h>

#include "binding/args/read_argument.h"
#include "binding/dispatch/compose.h"
#include "binding/dispatch/errors.h"
#include "binding/openers.h"
#include "binding/ops/tape.h"
#include "binding/runtime/tracking.h"
#include "fusion/recompute.h"

/* A snapshot may cost a copy of its whole buffer, so it has to be this share of that. */
#define LEAST_SHARE 4

/* The nodes' table may be replaced. */
static int tape_tables(lc_frame *frame) {
  if (lua_istable(frame->L, 1)) {
    lua_pushvalue(frame->L, 1);
    lua_setiuservalue(frame->L, lua_upvalueindex(1), LC_TRACKED);
  }
  lc_push_user_value(frame->L, LC_TRACKED);
  lc_push_user_value(frame->L, LC_LAYOUTS);
  return 2;
}

/* Gives a mark for close_tracked. */
static int count_tapes(lc_frame *frame) {
  int change = (int)lc_integer_at(frame, 1, 0);
  frame->state->open_tapes += change;
  if (change > 0) frame->state->serial_at_tape = frame->context->serial;
  lua_pushinteger(frame->L, (lua_Integer)frame->state->handles_made);
  return 1;
}

/* Most of these run at every tracked call, so they skip the checker. */
static int enter_unchecked(lua_State *L) {
  lc_frame frame = lc_frame_of(L);
  return lc_attempt(&frame, frame.function->row.body);
}

/* Seven bits to a byte, with the sign lowest. Most layouts then make one of Lua's short strings. */
static char *pack(char *end, int64_t number) {
  uint64_t bits = (uint64_t)number << 1 ^ (number < 0 ? UINT64_MAX : 0);
  for (; bits > 127; bits >>= 7) *end++ = (char)(bits | 128);
  *end++ = (char)bits;
  return end;
}

void lc_push_layout(lua_State *L, const lc_array *array) {
  const lc_device *device = lc_device_of(array);
  char text[2 * sizeof device->name + 10 * (size_t)(3 + 2 * LC_MAX_DIMS)];
  char *end = stpcpy(stpcpy(text, lc_dtype_name(array->dtype)) + 1, device->name) + 1;
  end = pack(pack(pack(end, array->rows != NULL), array->offset), (int64_t)array->buffer->bytes);
  for (int d = 0; d < array->shape.ndim; d++)
    end = pack(pack(end, array->shape.dim[d]), array->stride[d]);
  lc_push_user_value(L, LC_LAYOUTS);
  lua_pushlstring(L, text, (size_t)(end - text));
  lua_gettable(L, -2);
  lua_remove(L, -2);
}

/* An array's layout, and the key under which it would be tracked. */
static int layout_of(lua_State *L) {
  const lc_handle *handle = lc_array_handle_at(L, 1);
  if (!handle) return luaL_error(L, "attempt to use a freed array");
  int64_t key = lc_key_of(handle);
  lc_push_layout(L, &handle->array);
  lua_pushinteger(L, key);
  return 2;
}

/* A tracked array's node, and if asked its layout; or false. */
static int node_of(lua_State *L) {
  const lc_handle *handle = lc_array_handle_at(L, 1);
  bool wants_layout = lua_toboolean(L, 2);
  lc_push_user_value(L, LC_TRACKED);
  if (!handle || lua_rawgeti(L, -1, lc_key_of(handle)) != LUA_TTABLE)
    return lua_pushboolean(L, false), 1;
  if (wants_layout) lc_push_layout(L, &handle->array);
  return 1 + wants_layout;
}

/* Whether a cotangent is all of a buffer that nothing else can see, in row-major order. */
static int is_sole(lua_State *L) {
  const lc_handle *handle = lc_array_handle_at(L, 1);
  const lc_array *array = handle ? &handle->array : NULL;
  lua_pushboolean(L, array && handle->is_intermediate && handle->holds == 1 &&
                         array->buffer->references == 1 && !array->readonly &&
                         (size_t)lc_nbytes(array) == array->buffer->bytes &&
                         lc_is_contiguous(array));
  return 1;
}

/* A snapshot does not count as awaited, since it may change its buffer. */
void lc_hold(lc_handle *made, lc_handle *old) {
  if (made && made->holds++ == 0) made->array.buffer->awaited += !made->key;
  if (!old || --old->holds > 0) return;
  old->array.buffer->awaited -= !old->key;
  if (old->is_intermediate || old->is_held) lc_close_array_of(old);
}

static int hold(lua_State *L) {
  return lc_hold(lc_array_handle_at(L, 1), lc_array_handle_at(L, 2)), 0;
}

/* Closes the intermediates since a mark, and gives the next. */
static int sweep(lua_State *L) {
  lc_state *state = lc_state_of(L);
  if (lua_isinteger(L, 1)) lc_close_intermediates(state, (uint64_t)lua_tointeger(L, 1), UINT64_MAX);
  lua_pushinteger(L, (lua_Integer)state->handles_made);
  return 1;
}

/* Calls a function as if nothing were tracked. */
static int untracked(lua_State *L) {
  lc_nesting *nesting = &lc_state_of(L)->nesting;
  bool before = nesting->ignores_tapes;
  nesting->ignores_tapes = true;
  int status = lua_pcall(L, lua_gettop(L) - 1, LUA_MULTRET, 0);
  nesting->ignores_tapes = before;
  return status == LUA_OK ? lua_gettop(L) : lua_error(L);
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
  const lc_array *array = handle ? lc_to_array(frame, 1) : NULL;
  if (!array) return lc_results(handle && lc_fail(frame->error, "attempt to use a freed array"), 0);
  bool is_fixed =
           lc_handle_of(array)->key || (array->rows && array->buffer == array->rows->offsets),
       is_small = (size_t)lc_nbytes(array) < array->buffer->bytes / LEAST_SHARE;
  if (lc_is_exposed(array->buffer) || (is_held && is_small && !is_fixed)) return 0;
  lc_array_share(&handle->array, array);
  handle->key = lua_tointeger(frame->L, 2);
  lc_snapshot_join(&handle->snapshot);
  if (is_held) lc_note_saved(array->buffer);
  if (is_held) lc_make_transient(array->buffer->expression, frame->state->serial_at_tape);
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
    if (handle->type != LC_ARRAY || !handle->array.buffer || handle->is_held || handle->holds)
      continue;
    if (lua_rawgeti(frame->L, 2, lc_key_of(handle)) != LUA_TNIL) lc_close_array_of(handle);
    lua_pop(frame->L, 1);
  }
  set_held(frame, 3, false);
  return 0;
}

void lc_open_tape(lua_State *L) {
  static const lc_definition functions[] = {
      {"core.tape_tables(nodes?: table)", tape_tables, .entry = lc_enter_directly},
      {"core.count_tapes(change: integer)", count_tapes, .entry = lc_enter_directly},
      {"core.layout_of(a: array)", .entry = layout_of},
      {"core.node_of(value: any, with_layout?: boolean)", .entry = node_of},
      {"core.is_sole(g: any)", .entry = is_sole},
      {"core.hold(g: any, old: any)", .entry = hold},
      {"core.sweep(mark?: count)", .entry = sweep},
      {"core.untracked(fn: function, ...: any)", .entry = untracked},
      {"core.release(held: array)", release, .takes_tracked = true},
      {"core.snapshot(a: array, key: integer)", snapshot, .entry = enter_unchecked},
      {"core.hold_snapshot(a: array, key: integer)", snapshot, true, .entry = enter_unchecked},
      {"core.outline(j: jagged)", outline, .takes_tracked = true},
      {"core.mark_number(a: dense)", mark_number, .takes_tracked = true},
      {"core.let_out(a: array)", let_out, .takes_tracked = true},
      {"core.close_tracked(mark: count, keys: table, kept: table)", close_tracked,
       .entry = lc_enter_directly},
  };
  LC_DEFINE(L, functions);
  lc_open_tape_edges(L);
}
