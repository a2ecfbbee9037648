/* Joining arrays. */
#include <inttypes.h>

#include "array/view.h"
#include "ops/elementwise.h"

bool lc_primitive_concat(lc_array *out, const lc_argument *arg) {
  const lc_array *parts = arg[1].arrays.items;
  int64_t count = arg[1].arrays.count, axis = lc_integer_or(&arg[2], 1);
  lc_error *error = lc_errors(parts);
  lc_shape shape = parts->shape;
  lc_dtype dtype = parts->dtype;
  int along;
  for (int64_t i = 0; i < count; i++)
    if (parts[i].shape.ndim == 0)
      return lc_fail_argument(error, 1,
                              "at [%" PRId64
                              "]: an array of shape {} has no axis to join along; use reshape(1)",
                              i + 1);
  if (!lc_check_axis(error, 2, &shape, axis, &along)) return false;
  for (int64_t i = 1; i < count; i++) {
    lc_shape others = parts[i].shape;
    others.dim[along] = shape.dim[along];
    if (!lc_check_device(&parts[i], 1, lc_device_of(parts))) return false;
    if (!lc_same_shape(&others, &shape))
      return lc_fail_argument(error, 1, "shapes %s and %s cannot be joined along axis %d",
                              lc_shape_text(&parts->shape).text,
                              lc_shape_text(&parts[i].shape).text, along + 1);
    if (__builtin_add_overflow(shape.dim[along], parts[i].shape.dim[along], &shape.dim[along]))
      return lc_fail(error, "the result is too large");
    dtype = lc_promote(dtype, parts[i].dtype);
  }
  if (!lc_array_new(out, lc_device_of(parts), dtype, shape)) return false;
  for (int64_t i = 0, start = 0; i < count; start += parts[i++].shape.dim[along]) {
    lc_array place = *out;
    lc_narrow(&place, along, start, parts[i].shape.dim[along], 1);
    if (!lc_assign(&place, lc_of(&parts[i]))) return false;
  }
  return true;
}
