#include "array/view.h"

void lc_select(lc_array *view, int axis, int64_t index) {
  lc_narrow(view, axis, index, 1, 1);
  view->shape.ndim--;
  for (int d = axis; d < view->shape.ndim; d++) {
    view->shape.dim[d] = view->shape.dim[d + 1];
    view->stride[d] = view->stride[d + 1];
  }
}

void lc_slice(lc_array *view, int axis, int64_t first, int64_t last, int64_t step) {
  int64_t length = view->shape.dim[axis], count = 0;
  first = lc_max(first < 0 ? length + first + 1 : first, 1);
  last = lc_min(last < 0 ? length + last + 1 : last, length);
  if (first <= last) count = (step > 0 ? (last - first) / step : -((last - first) / step)) + 1;
  lc_narrow(view, axis, count == 0 ? 0 : (step > 0 ? first : last) - 1, count, step);
}

void lc_narrow(lc_array *view, int axis, int64_t start, int64_t count, int64_t step) {
  view->shape.dim[axis] = count;
  if (lc_size(&view->shape) > 0) view->offset += start * view->stride[axis] * lc_width(view->dtype);
  if (count > 1) view->stride[axis] *= step;
}

void lc_swap_axes(lc_array *view, int a, int b) {
  int64_t dim = view->shape.dim[a], stride = view->stride[a];
  view->shape.dim[a] = view->shape.dim[b];
  view->stride[a] = view->stride[b];
  view->shape.dim[b] = dim;
  view->stride[b] = stride;
}
