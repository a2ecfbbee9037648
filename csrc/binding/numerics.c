/* Private functions beneath cuda.linalg, cuda.fft and convolution, which check the arguments. */
#include "ops/numerics.h"

#include <stdio.h>

#include "binding/arguments.h"
#include "binding/topics.h"
#include "device/queue.h"

/* Fails, with the name of the composed operation, while a graph is being recorded. */
static int refuse_recording(lc_frame *frame) {
  lc_text action;
  snprintf(action.text, sizeof action.text, "call '%s'",
           frame->state->nesting.outer->function->name);
  return lc_results(lc_check_not_recording(frame->context, action.text), 0);
}

static int decompose(lc_frame *frame) {
#define NAME(id, name) name,
  static const char *const names[] = {LC_DECOMPOSITIONS(NAME) NULL};
  lc_decomposition decomposition = (lc_decomposition)luaL_checkoption(frame->L, 1, NULL, names);
  lc_array *status = lc_push_array(frame);
  const lc_array *parts[LC_MOST_PARTS];
  int count = 0;
  do {
    if (!status || !(parts[count] = lc_get_array(frame, 2 + count))) return LC_FAILED;
  } while (++count < LC_MOST_PARTS && lua_toboolean(frame->L, 2 + count));
  return lc_results(lc_decompose(status, decomposition, parts, count), 1);
}

static int fourier(lc_frame *frame) {
  static const char *const names[] = {[LC_FORWARD] = "forward",
                                      [LC_BACKWARD] = "backward",
                                      [LC_FROM_REAL] = "from real",
                                      [LC_TO_REAL] = "to real",
                                      NULL};
  lua_State *L = frame->L;
  lc_direction direction = (lc_direction)luaL_checkoption(L, 2, NULL, names);
  lc_array *out = lc_push_array(frame);
  const lc_array *in = out ? lc_get_array(frame, 1) : NULL;
  return lc_results(
      in && lc_fourier(out, in, direction, (int)lua_tointeger(L, 3), lua_tointeger(L, 4)), 1);
}

static int correlate(lc_frame *frame) {
  lc_array *out = lc_push_array(frame);
  const lc_array *in = out ? lc_get_array(frame, 1) : NULL,
                 *taps = in ? lc_get_array(frame, 2) : NULL;
  const lc_array *wanted = taps && lc_is_given(frame, 5) ? lc_get_array(frame, 5) : NULL;
  return lc_results(
      taps && (wanted || !lc_is_given(frame, 5)) &&
          lc_correlate(out, in, taps, lc_list_at(frame, 3), lc_list_at(frame, 4), wanted),
      1);
}

/* A view. */
static int diagonal(lc_frame *frame) {
  lc_array *view = lc_push_array(frame);
  const lc_array *matrices = view ? lc_get_array(frame, 1) : NULL;
  if (!matrices) return LC_FAILED;
  lc_array_share(view, matrices);
  int last = --view->shape.ndim;
  view->shape.dim[last - 1] = lc_min(view->shape.dim[last - 1], view->shape.dim[last]);
  view->stride[last - 1] += view->stride[last];
  return 1;
}

void lc_open_numerics(lua_State *L) {
  static const lc_definition functions[] = {
      {"core.refuse_recording()", refuse_recording},
      {"core.decompose(name: string, a: dense, list?: dense|boolean, left?: dense|boolean, right?: "
       "dense|boolean)",
       decompose},
      {"core.fourier(a: dense, direction: string, rank: count, length: count)", fourier},
      {"core.correlate(a: real dense, taps: real dense, shape: shape, starts: integers, wanted?: "
       "dense)",
       correlate},
      {"core.diagonal(matrices: matrix)", diagonal},
  };
  LC_DEFINE(L, functions);
}
