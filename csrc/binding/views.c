/* Views of an array. */
#include "array/view.h"
#include "binding/arguments.h"
#include "binding/topics.h"

/* Pushes a view of the whole of the first argument. */
static lc_array *push_view(lc_frame *frame) {
  lc_array *view = lc_push_array(frame);
  const lc_array *array = view ? lc_get_array(frame, 1) : NULL;
  if (!array) return NULL;
  lc_array_share(view, array);
  return view;
}

static int slice(lc_frame *frame) {
  lc_array *view = push_view(frame);
  int axis;
  bool ok = view &&
            lc_check_axis(frame->error, 4, &view->shape, lc_integer_at(frame, 4, 1), &axis) &&
            lc_slice(view, axis, lc_integer_at(frame, 2, 0), lc_integer_at(frame, 3, -1),
                     lc_integer_at(frame, 5, 1));
  return lc_results(ok, 1);
}

static int reshape(lc_frame *frame) {
  lc_array *view = push_view(frame);
  return lc_results(view && (lc_reshape(view, *lc_list_at(frame, 2)) || lc_blame(frame->error, 2)),
                    1);
}

static int transpose(lc_frame *frame) {
  lc_array *view = push_view(frame);
  return lc_results(view && (lc_transpose(view, lc_list_at(frame, 2)) || lc_blame(frame->error, 2)),
                    1);
}

static int broadcast_to(lc_frame *frame) {
  lc_array *view = push_view(frame);
  return lc_results(
      view && (lc_broadcast_to(view, *lc_list_at(frame, 2)) || lc_blame(frame->error, 2)), 1);
}

static int windows(lc_frame *frame) {
  lc_array *view = push_view(frame);
  int axis;
  bool ok = view &&
            lc_check_axis(frame->error, 3, &view->shape, lc_integer_at(frame, 3, -1), &axis) &&
            (lc_windows(view, axis, lc_integer_at(frame, 2, 0)) || lc_blame(frame->error, 2));
  return lc_results(ok, 1);
}

static int reinterpret(lc_frame *frame) {
  lc_array *view = push_view(frame);
  return lc_results(
      view && (lc_reinterpret(view, lc_dtype_at(frame, 2, 0)) || lc_blame(frame->error, 2)), 1);
}

void lc_open_views(lua_State *L) {
  static const lc_definition functions[] = {
      {":slice(a: array, first: integer, last?: integer, {axis: integer, step: integer})", slice},
      {":reshape(a: dense, shape: integers)", reshape},
      {":transpose(a: dense, axes?: integers)", transpose},
      {"broadcast_to(a: dense, shape: shape)", broadcast_to},
      {"windows(a: dense, size: count, axis?: integer, {axis})", windows},
      {"reinterpret(a: array, dtype: dtype)", reinterpret},
  };
  LC_DEFINE(L, functions);
}
