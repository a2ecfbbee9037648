#include "ops/matmul.h"

#include "array/operand.h"
#include "array/view.h"
#include "device/queue.h"
#include "ops/elementwise.h"
#include "ops/target.h"

/* A vector is a row on the left of a product and a column on the right. */
static lc_array as_matrix(const lc_array *array, bool on_left) {
  lc_array matrix = *array;
  if (array->shape.ndim == 2) return matrix;
  matrix.shape = (lc_shape){2, {array->shape.dim[0], 1}};
  matrix.stride[1] = 1;
  if (on_left) lc_swap_axes(&matrix, 0, 1);
  return matrix;
}

/* BLAS reads a matrix or its transpose in place, given rows that are contiguous and ascend. */
static bool for_blas(lc_array *out, const lc_array *matrix, lc_dtype dtype) {
  const int64_t *stride = matrix->stride, *dim = matrix->shape.dim;
  bool readable = stride[1] == 1 ? stride[0] >= dim[1] : stride[0] == 1 && stride[1] >= dim[0];
  if (!readable || matrix->dtype != dtype) return lc_contiguous(out, matrix, dtype);
  lc_array_share(out, matrix);
  return true;
}

static bool multiply(const lc_array *target, const lc_array *left, const lc_array *right) {
  lc_shape mnk = {3, {left->shape.dim[0], right->shape.dim[1], left->shape.dim[1]}};
  if (lc_size(&target->shape) == 0 || mnk.dim[2] == 0)
    return lc_assign(target, lc_of_value(lc_real(0)));
  lc_array a = {0}, b = {0};
  bool ok = for_blas(&a, left, target->dtype) && for_blas(&b, right, target->dtype);
  lc_operand operands[] = {lc_as_target(target), lc_as_source(&a), lc_as_source(&b)};
  lc_command command = {LC_MATMUL, 3, operands, .shape = mnk};
  ok = ok && lc_enqueue(lc_device_of(target), &command);
  LC_CLOSE_ALL(&a, &b);
  return ok;
}

static bool check_factor(const lc_array *array, int argument) {
  if (!lc_is_float(array->dtype))
    return lc_fail_argument(lc_errors(array), argument, "float array expected, got %s",
                            lc_dtype_name(array->dtype));
  return array->shape.ndim == 1 || array->shape.ndim == 2 ||
         lc_fail_argument(lc_errors(array), argument, "matrix or vector expected, got shape %s",
                          lc_shape_text(&array->shape).text);
}

bool lc_matmul(lc_array *out, const lc_array *a, const lc_array *b) {
  if (!check_factor(a, 1) || !check_factor(b, 2) || !lc_check_device(b, 2, lc_device_of(a)))
    return false;
  lc_array left = as_matrix(a, true), right = as_matrix(b, false), target = {0}, rounded = {0};
  if (left.shape.dim[1] != right.shape.dim[0])
    return lc_fail_argument(lc_errors(a), 2, "shapes %s and %s cannot be multiplied",
                            lc_shape_text(&a->shape).text, lc_shape_text(&b->shape).text);
  lc_dtype dtype = lc_promote(a->dtype, b->dtype);
  lc_result result = {.dtype = lc_native_dtype(dtype), .inputs = {a, b}};
  if (a->shape.ndim == 2) result.shape.dim[result.shape.ndim++] = a->shape.dim[0];
  if (b->shape.ndim == 2) result.shape.dim[result.shape.ndim++] = b->shape.dim[1];
  bool ok = lc_open_target(&target, &result, out, 3) && multiply(&target, &left, &right) &&
            (!lc_is_half(dtype) || lc_astype(&rounded, &target, dtype)) &&
            lc_deliver(out, lc_is_half(dtype) ? &rounded : &target);
  LC_CLOSE_ALL(&target, &rounded);
  return ok;
}
