#include "array/shape.h"

#include <inttypes.h>
#include <stdio.h>

bool lc_check_size(lc_error *error, const lc_shape *shape, lc_dtype dtype) {
  /* Zeros are passed over, because the other dimensions still make the strides. */
  int64_t bytes = lc_width(dtype);
  for (int d = 0; d < shape->ndim; d++)
    if (__builtin_mul_overflow(bytes, lc_max(shape->dim[d], 1), &bytes))
      return lc_fail(error, "shape %s of %s is too large", lc_shape_text(shape).text,
                     lc_dtype_name(dtype));
  return true;
}

static int64_t from_end(const lc_shape *shape, int place) {
  return place <= shape->ndim ? shape->dim[shape->ndim - place] : 1;
}

bool lc_broadcast(lc_shape *shape, const lc_shape *other) {
  lc_shape both = {shape->ndim > other->ndim ? shape->ndim : other->ndim, {0}};
  for (int place = 1; place <= both.ndim; place++) {
    int64_t a = from_end(shape, place), b = from_end(other, place);
    if (a != b && a != 1 && b != 1) return false;
    both.dim[both.ndim - place] = a == 1 ? b : a;
  }
  *shape = both;
  return true;
}

bool lc_broadcasts_to(const lc_shape *from, const lc_shape *to) {
  lc_shape both = *to;
  return lc_broadcast(&both, from) && lc_same_shape(&both, to);
}

bool lc_check_axis(lc_error *error, int argument, const lc_shape *shape, int64_t axis, int *index) {
  if (axis == 0 || axis > shape->ndim || axis < -shape->ndim)
    return lc_fail_argument(error, argument, "axis %" PRId64 " is out of range for shape %s%s",
                            axis, lc_shape_text(shape).text,
                            shape->ndim == 0 ? "; reshape(1) gives it an axis"
                            : axis == 0      ? "; axes count from 1, or back from -1"
                                             : "");
  *index = (int)(axis > 0 ? axis - 1 : axis + shape->ndim);
  return true;
}

lc_text lc_shape_text(const lc_shape *shape) {
  lc_text result = {"{}"};
  size_t length = 0;
  for (int d = 0; d < shape->ndim; d++)
    length += (size_t)snprintf(result.text + length, sizeof result.text - length, "%s%" PRId64,
                               d ? "x" : "", shape->dim[d]);
  return result;
}
