/* Joins of an array's own slices. Stencils make these at every step, so they are not composed. */
#include "array/view.h"
#include "ops/concat.h"

static lc_array slice_of(const lc_array *array, int axis, int64_t start, int64_t count,
                         int64_t step) {
  lc_array slice = *array;
  lc_narrow(&slice, axis, start, count, step);
  return slice;
}

bool lc_rolls_one_axis(const lc_argument *arg) {
  return arg[2].list.ndim == 1 && (arg[3].given ? arg[3].list : arg[1].array->shape).ndim == 1;
}

bool lc_primitive_roll(lc_array *out, const lc_argument *arg) {
  const lc_array *array = arg[1].array;
  int axis;
  if (!lc_check_axis(lc_errors(array), 3, &array->shape, arg[3].given ? arg[3].list.dim[0] : 1,
                     &axis))
    return false;
  int64_t length = array->shape.dim[axis], shift = arg[2].list.dim[0] % lc_max(length, 1);
  shift += shift < 0 ? length : 0;
  lc_array parts[] = {slice_of(array, axis, length - shift, shift, 1),
                      slice_of(array, axis, 0, length - shift, 1)};
  return lc_concat(out, parts, 2, axis, array->shape, array->dtype);
}

/* Without a filler, the widths are less than the axis's length. */
bool lc_primitive_border(lc_array *out, const lc_argument *arg) {
  enum { CONSTANT, EDGE, REFLECT, WRAP };
  const lc_array *array = arg[1].array;
  int axis = (int)arg[2].integer - 1;
  lc_shape shape = array->shape;
  lc_array margin = *array;
  int64_t length = shape.dim[axis], before = arg[3].integer, after = arg[4].integer,
          mode = arg[5].integer;
  if (mode == CONSTANT) {
    margin = *arg[6].array;
    margin.shape = shape;
    memset(margin.stride, 0, sizeof margin.stride);
  }
  shape.dim[axis] += before + after;
  if (!lc_check_size(lc_errors(array), &shape, array->dtype)) return false;
  int64_t step = mode == REFLECT ? -1 : mode == WRAP,
          first = mode == REFLECT ? before
                  : mode == WRAP  ? length - before
                                  : 0,
          last = mode == REFLECT ? length - 2
                 : mode == WRAP  ? 0
                                 : length - 1;
  lc_array parts[] = {slice_of(&margin, axis, first, before, step), *array,
                      slice_of(&margin, axis, last, after, step)};
  return lc_concat(out, parts, 3, axis, shape, array->dtype);
}
