/* Views of an array. */
#include "array/view.h"
#include "binding/arguments.h"
#include "binding/topics.h"

/* Pushes a view of the whole of the first argument. */
static lc_array *push_view(lc_frame *frame, unsigned types) {
  lc_array *view = lc_push_array(frame);
  const lc_array *array = view ? lc_get_array(frame, 1, types) : NULL;
  if (!array) return NULL;
  lc_array_share(view, array);
  return view;
}

static int slice(lc_frame *frame) {
  static const char *const names[] = {"step", "axis", NULL};
  int64_t first, last = -1, step = 1, number = 1;
  int options = lc_get_options(frame, 4, names), axis;
  lc_array *view = options ? push_view(frame, LC_ON_DENSE) : NULL;
  bool ok = view && lc_get_integer(frame, 2, &first) && lc_opt_integer(frame, 3, &last) &&
            lc_opt_integer(frame, options, &step) &&
            (step != 0 || lc_refuse(frame, 4, "step is zero")) &&
            lc_opt_integer(frame, options + 1, &number) &&
            lc_check_axis(frame->error, 4, &view->shape, number, &axis);
  if (ok) lc_slice(view, axis, first, last, step);
  return lc_results(ok, 1);
}

static int reshape(lc_frame *frame) {
  lc_array *view = push_view(frame, LC_ON_DENSE);
  lc_shape shape;
  return lc_results(view && lc_get_integers(frame, 2, -1, &shape) &&
                        (lc_reshape(view, shape) || lc_blame(frame->error, 2)),
                    1);
}

static int transpose(lc_frame *frame) {
  lc_array *view = push_view(frame, LC_ON_DENSE);
  bool given = !lua_isnil(frame->L, 2);
  lc_shape axes;
  bool ok = view && (!given || lc_get_integers(frame, 2, INT64_MIN, &axes)) &&
            (lc_transpose(view, given ? &axes : NULL) || lc_blame(frame->error, 2));
  return lc_results(ok, 1);
}

static int broadcast_to(lc_frame *frame) {
  lc_array *view = push_view(frame, LC_ON_DENSE);
  lc_shape shape;
  return lc_results(view && lc_get_integers(frame, 2, 0, &shape) &&
                        (lc_broadcast_to(view, shape) || lc_blame(frame->error, 2)),
                    1);
}

static int windows(lc_frame *frame) {
  static const char *const names[] = {"axis", NULL};
  int index = lua_istable(frame->L, 3) ? lc_get_options(frame, 3, names) : 3, axis;
  lc_array *view = index ? push_view(frame, LC_ON_DENSE) : NULL;
  int64_t size, number = -1;
  bool ok = view && lc_get_count(frame, 2, &size) && lc_opt_integer(frame, index, &number) &&
            lc_check_axis(frame->error, 3, &view->shape, number, &axis) &&
            (lc_windows(view, axis, size) || lc_blame(frame->error, 2));
  return lc_results(ok, 1);
}

static int reinterpret(lc_frame *frame) {
  lc_array *view = push_view(frame, LC_ON_ARRAYS);
  lc_dtype dtype;
  return lc_results(view && lc_get_dtype(frame, 2, &dtype) &&
                        (lc_reinterpret(view, dtype) || lc_blame(frame->error, 2)),
                    1);
}

void lc_open_views(lua_State *L) {
  static const lc_function functions[] = {
      {"slice", slice, 4, LC_ON_DENSE, .moves_complex = true},
      {"reshape", reshape, 2, LC_ON_DENSE, .surplus = "give a list, as in {2, 3}",
       .moves_complex = true},
      {"transpose", transpose, 2, LC_ON_DENSE, .surplus = "give a list, as in {2, 1}",
       .moves_complex = true},
      {"broadcast_to", broadcast_to, 2, LC_PUBLIC | LC_ON_DENSE,
       .surplus = "give a list, as in {2, 3}", .moves_complex = true},
      {"windows", windows, 3, LC_PUBLIC | LC_ON_DENSE, .moves_complex = true},
      {"reinterpret", reinterpret, 2, LC_PUBLIC | LC_ON_ARRAYS, .moves_complex = true},
  };
  LC_DEFINE(L, functions);
}
