/* The primitives that see the same elements another way. */
#include <inttypes.h>

#include "array/view.h"
#include "fusion/calls/defer.h"
#include "ops/jagged/row_ops.h"
#include "ops/primitives.h"

/* The index is in range. */
bool lc_primitive_select(lc_array *view, const lc_argument *arg) {
  if (view->rows) return lc_select_row(view, arg[2].integer - 1);
  lc_select(view, 0, arg[2].integer - 1);
  return true;
}

bool lc_primitive_slice(lc_array *view, const lc_argument *arg) {
  int axis;
  if (!lc_check_axis(lc_errors(view), 4, &view->shape, lc_integer_or(&arg[4], 1), &axis))
    return false;
  int64_t length = view->shape.dim[axis], first = arg[2].integer, last = lc_integer_or(&arg[3], -1),
          step = lc_integer_or(&arg[5], 1);
  if (step == 0) return lc_fail_argument(lc_errors(view), 4, "step is zero");
  /* Trimming both ends of a short axis may leave bounds that have just crossed. */
  int64_t from = first < 0 ? length + first + 1 : first, to = last < 0 ? length + last + 1 : last,
          crossing = first > 0 && last < 0;
  if (step < 0 && lc_max(lc_min(from, length), 0) - crossing > lc_max(to, 1))
    return lc_fail_argument(lc_errors(view), 2,
                            "the bounds are the wrong way round; a negative step walks the same "
                            "range backwards, so write %" PRId64 ", %" PRId64,
                            last, first);
  lc_slice(view, axis, first, last, step);
  return true;
}

/* Replaces a -1 with the length that makes `size` elements. */
static bool complete_shape(const lc_array *view, lc_shape *shape) {
  lc_error *error = lc_errors(view);
  lc_shape asked = *shape;
  int unknown = -1;
  for (int d = 0; d < shape->ndim; d++) {
    if (shape->dim[d] < -1)
      return lc_fail_argument(error, 2, "%" PRId64 " is negative", shape->dim[d]);
    if (shape->dim[d] != -1) continue;
    if (unknown >= 0) return lc_fail_argument(error, 2, "only one dimension can be -1");
    unknown = d;
    shape->dim[d] = 1;
  }
  if (!lc_check_size(error, shape, view->dtype)) return lc_at_argument(error, 2);
  int64_t size = lc_size(&view->shape), known = lc_size(shape);
  if (unknown >= 0 && known > 0) shape->dim[unknown] = size / known;
  if (lc_size(shape) == size && (unknown < 0 || known > 0)) return true;
  return lc_fail_argument(error, 2, "cannot reshape %s to %s", lc_shape_text(&view->shape).text,
                          lc_shape_text(&asked).text);
}

/* It is read-only, since a write that was meant for the original would be lost in it. */
static bool take_snapshot(lc_array *view, const lc_array *old, lc_shape shape) {
  lc_array copy = {0};
  bool ok = lc_astype(&copy, old, old->dtype);
  if (ok) {
    lc_array_close(view);
    lc_array_share(view, &copy);
    lc_set_row_major(view, shape);
    view->readonly = true;
  }
  lc_array_close(&copy);
  return ok;
}

bool lc_primitive_reshape(lc_array *view, const lc_argument *arg) {
  lc_shape shape = arg[2].list;
  if (!complete_shape(view, &shape)) return false;
  if (lc_is_contiguous(view)) {
    lc_set_row_major(view, shape);
    return true;
  }
  /* From the innermost out, each new dimension is cut from an evenly spaced run of elements. A run
     can grow by the next old dimension only where that continues its spacing. */
  lc_array old = *view;
  int next = old.shape.ndim - 1;
  int64_t run = 1, spacing = 1;
  for (int d = shape.ndim - 1; d >= 0; d--) {
    for (; run % shape.dim[d] != 0; next--) {
      if (old.shape.dim[next] == 1) continue;
      if (run == 1) spacing = old.stride[next];
      if (old.stride[next] != run * spacing) return take_snapshot(view, &old, shape);
      run *= old.shape.dim[next];
    }
    view->stride[d] = spacing;
    spacing *= shape.dim[d];
    run /= shape.dim[d];
  }
  view->shape = shape;
  return true;
}

bool lc_primitive_transpose(lc_array *view, const lc_argument *arg) {
  const lc_shape *axes = arg[2].given ? &arg[2].list : NULL;
  lc_error *error = lc_errors(view);
  lc_array old = *view;
  int ndim = old.shape.ndim;
  if (axes && axes->ndim != ndim)
    return lc_fail_argument(error, 2, "%d axes expected, got %d", ndim, axes->ndim);
  bool seen[LC_MAX_DIMS] = {false};
  for (int d = 0; d < ndim; d++) {
    int axis = ndim - 1 - d;
    if (axes && !lc_check_axis(error, 2, &old.shape, axes->dim[d], &axis)) return false;
    if (seen[axis]) return lc_fail_argument(error, 2, "axis %d is repeated", axis + 1);
    seen[axis] = true;
    view->shape.dim[d] = old.shape.dim[axis];
    view->stride[d] = old.stride[axis];
  }
  return true;
}

bool lc_primitive_matrix_transpose(lc_array *view, const lc_argument *arg) {
  lc_swap_axes(view, view->shape.ndim - 2, view->shape.ndim - 1);
  return true;
}

/* These two are read-only, since elements repeat. */
bool lc_primitive_broadcast_to(lc_array *view, const lc_argument *arg) {
  lc_shape shape = arg[2].list;
  lc_array old = *view;
  if (!lc_check_size(lc_errors(view), &shape, view->dtype))
    return lc_at_argument(lc_errors(view), 2);
  if (!lc_broadcasts_to(&old.shape, &shape))
    return lc_fail_argument(lc_errors(view), 2, "shape %s does not broadcast to %s",
                            lc_shape_text(&old.shape).text, lc_shape_text(&shape).text);
  for (int d = 0, own = old.shape.ndim - shape.ndim; d < shape.ndim; d++, own++)
    view->stride[d] = own >= 0 && old.shape.dim[own] != 1 ? old.stride[own] : 0;
  view->shape = shape;
  view->readonly = true;
  return true;
}

bool lc_primitive_windows(lc_array *view, const lc_argument *arg) {
  lc_shape *shape = &view->shape;
  int64_t size = arg[2].integer;
  int axis;
  if (!lc_check_axis(lc_errors(view), 3, shape, lc_integer_or(&arg[3], -1), &axis)) return false;
  int64_t step = lc_integer_or(&arg[4], 1);
  if (step == 0) return lc_fail_argument(lc_errors(view), 4, "step is zero");
  if (size > shape->dim[axis])
    return lc_fail_argument(lc_errors(view), 2, "a window of %" PRId64 " does not fit in %" PRId64,
                            size, shape->dim[axis]);
  if (shape->ndim == LC_MAX_DIMS)
    return lc_fail_argument(lc_errors(view), 2, "the result would have more than %d dimensions",
                            LC_MAX_DIMS);
  if (__builtin_sub_overflow(shape->dim[axis], size - 1, &shape->dim[axis]))
    return lc_fail_argument(lc_errors(view), 2, "the result would be too large");
  view->stride[shape->ndim] = view->stride[axis];
  shape->dim[shape->ndim++] = size;
  lc_narrow(view, axis, 0, lc_ceil_div(shape->dim[axis], step), step);
  view->readonly = true;
  return lc_check_size(lc_errors(view), shape, view->dtype) || lc_at_argument(lc_errors(view), 2);
}

bool lc_primitive_diagonal(lc_array *view, const lc_argument *arg) {
  int last = --view->shape.ndim;
  view->shape.dim[last - 1] = lc_min(view->shape.dim[last - 1], view->shape.dim[last]);
  view->stride[last - 1] += view->stride[last];
  return true;
}

/* All the memory from its lowest element to its highest, in one dimension. */
bool lc_primitive_span(lc_array *view, const lc_argument *arg) {
  lc_span bytes = lc_size(&view->shape) > 0 ? lc_span_of(view) : (lc_span){0};
  view->offset = bytes.from;
  lc_set_row_major(view, lc_vector((bytes.to - bytes.from) / lc_width(view->dtype)));
  return true;
}

/* The offset is in bytes, from the array's own. The caller keeps the view within the buffer. */
bool lc_primitive_restride(lc_array *view, const lc_argument *arg) {
  view->dtype = arg[2].dtype;
  view->offset += arg[3].integer;
  view->shape = arg[4].list;
  for (int d = 0; d < view->shape.ndim; d++) view->stride[d] = arg[5].list.dim[d];
  return true;
}

bool lc_primitive_part(lc_array *view, const lc_argument *arg) {
  *view = lc_part(view, arg[2].is_true);
  return true;
}

/* Kernels count on a bool being 0 or 1. */
bool lc_primitive_reinterpret(lc_array *view, const lc_argument *arg) {
  lc_dtype dtype = arg[2].dtype;
  lc_error *error = lc_errors(view);
  int64_t from = lc_width(view->dtype), to = lc_width(dtype), misfit = view->offset % to;
  int last = view->shape.ndim - 1;
  if (dtype == LC_BOOL && view->dtype != LC_BOOL)
    return lc_fail_argument(error, 2, "not every byte is a bool; use ne(0)");
  view->readonly |= view->dtype == LC_BOOL && dtype != LC_BOOL;
  view->dtype = dtype;
  if (from == to) return true;
  if (last < (view->rows != NULL))
    return lc_fail_argument(error, 2, "with no %s axis, an array keeps its width",
                            view->rows ? "inner" : "last");
  int64_t bytes = view->shape.dim[last] * from;
  if (bytes % to != 0)
    return lc_fail_argument(error, 2, "%" PRId64 " bytes do not make whole elements of %s", bytes,
                            lc_dtype_name(dtype));
  misfit |= view->shape.dim[last] > 1 && view->stride[last] != 1;
  for (int d = 0; d < last; d++) {
    misfit |= view->shape.dim[d] > 1 ? view->stride[d] * from % to : 0;
    view->stride[d] = view->stride[d] * from / to;
  }
  view->shape.dim[last] = bytes / to;
  view->stride[last] = 1;
  if (misfit && lc_size(&view->shape) > 0)
    return lc_fail_argument(error, 2,
                            "the last axis is not contiguous and aligned; reinterpret its copy()");
  return lc_check_size(error, &view->shape, dtype) || lc_at_argument(error, 2);
}
