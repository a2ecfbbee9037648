/* cuda.fuse. While the function runs, its thread's elementwise operations are deferred; when it
   returns, its results are evaluated together. */
#include "binding/arguments.h"
#include "binding/collector.h"
#include "binding/topics.h"
#include "ops/elementwise.h"
#include "program/defer.h"

/* Below this, a copy on the device takes less time than any collection. */
#define LARGE_RESULT ((size_t)8 << 20)

static int fuse(lc_frame *frame) {
  if (!lc_get_function(frame, 1) || !lc_push_handle(frame, LC_FUNCTION)) return LC_FAILED;
  lua_pushvalue(frame->L, 1);
  lua_setiuservalue(frame->L, -2, 1);
  return 1;
}

typedef struct {
  lc_buffer *buffers[LC_MAX_FUSED_RESULTS];
  int count;
  size_t bytes;
  const lc_device *device;
} batch;

static bool add_result(const lc_frame *frame, batch *pending, int index) {
  const lc_array *array = lc_to_array(frame, index);
  if (!array || !array->buffer->expression) return true;
  pending->bytes += array->buffer->bytes;
  pending->device = lc_device_of(array);
  pending->buffers[pending->count++] = array->buffer;
  if (pending->count < LC_MAX_FUSED_RESULTS) return true;
  pending->count = 0;
  return lc_evaluate(pending->buffers, LC_MAX_FUSED_RESULTS);
}

/* Intermediates that the script has dropped still hold their inputs, and would force a copy of any
   that is overwritten, so they are collected where that is cheaper. */
static bool settle(lc_frame *frame, const lc_device *device, size_t bytes) {
  lc_context *context = frame->context;
  if (lc_list_empty(&context->deferred)) return true;
  if (context->recording ||
      (bytes >= LARGE_RESULT &&
       lc_pays_for_collection(frame, &device->pools[LC_DEVICE_MEMORY], bytes)))
    lc_collect(frame);
  return !context->recording || lc_evaluate_all(context);
}

/* Looks one level into tables. Anything deeper is evaluated when it is first used. */
static int evaluate_results(lc_frame *frame) {
  lua_State *L = frame->L;
  int top = lua_gettop(L);
  batch pending = {0};
  for (int index = 2; index <= top; index++) {
    if (!add_result(frame, &pending, index)) return LC_FAILED;
    if (!lua_istable(L, index)) continue;
    for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1))
      if (!add_result(frame, &pending, -1)) return LC_FAILED;
  }
  return lc_results(lc_evaluate(pending.buffers, pending.count) &&
                        settle(frame, pending.device, pending.bytes),
                    top - 1);
}

static int store_result(lc_frame *frame) {
  const lc_array *out = lc_get_array(frame, 2, LC_ON_ARRAYS);
  lc_input result;
  if (!out) return LC_FAILED;
  if (!lc_get_input(frame, 3, &result))
    return lc_results(
        lc_fail(frame->error, "the function returned %s, not an array", lc_describe(frame, 3)), 0);
  return lc_results(lc_assign(out, result) || lc_blame(frame->error, 2), 0);
}

static int finish(lua_State *L, int status, lua_KContext nested) {
  lc_frame frame = lc_frame_of(L);
  frame.state->fusing = nested ? L : NULL;
  if (status != LUA_OK && status != LUA_YIELD) return lua_error(L);
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  if (frame.function->variant == 1)
    return nested ? lua_gettop(L) - 1 : lc_attempt(&frame, evaluate_results);

  lua_settop(L, 3);
  lc_attempt(&frame, store_result);
  lua_settop(L, 2);
  const lc_array *out = lc_to_array(&frame, 2);
  return nested || !out || settle(&frame, lc_device_of(out), (size_t)lc_nbytes(out))
             ? 1
             : lc_raise(&frame);
}

/* The variant is how many arguments come before the function's own. */
static int call(lc_frame *frame) {
  lua_State *L = frame->L;
  int own = frame->function->variant;
  if (!lc_get_handle(frame, 1, LC_ON(LC_FUNCTION)) ||
      (own == 2 && !lc_get_array(frame, 2, LC_ON_ARRAYS)))
    return LC_FAILED;
  lua_getiuservalue(L, 1, 1);
  lua_insert(L, own + 1);
  bool nested = frame->state->fusing == L;
  frame->state->fusing = L;
  return finish(L, lua_pcallk(L, lua_gettop(L) - own - 1, LUA_MULTRET, 0, nested, finish), nested);
}

void lc_open_fuse(lua_State *L) {
  static const lc_function functions[] = {
      {"fuse", fuse, 1, LC_PUBLIC},
      {"__call", call, LC_VARIADIC, LC_ON(LC_FUNCTION), 1},
      {"into", call, LC_VARIADIC, LC_ON(LC_FUNCTION), 2},
  };
  LC_DEFINE(L, functions);
}
