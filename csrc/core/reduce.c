#include "core/operations.h"
#include "core/queue.h"

#define SIGN_BIT ((uint64_t)1 << 63)

static bool is_extreme(lc_reduction reduction) {
  return reduction >= LC_MIN && reduction <= LC_ARGMAX;
}

lc_fold lc_fold_for(lc_reduction reduction, lc_dtype dtype) {
  if (reduction == LC_ANY || reduction == LC_ALL)
    return lc_fold_for(reduction == LC_ANY ? LC_MAX : LC_MIN, LC_BOOL);
  /* The sum behind a mean must not wrap. */
  if (reduction == LC_MEAN && lc_width(dtype) == 8) dtype = LC_FLOAT64;
  bool real = lc_is_float(dtype);
  lc_fold fold = {.from = dtype, .to = dtype, .mean = reduction == LC_MEAN};
  if (!is_extreme(reduction)) {
    if (reduction == LC_PROD) fold.kind = real ? LC_PROD_FLOAT : LC_PROD_INTEGER;
    else fold.kind = real ? LC_SUM_FLOAT : LC_SUM_INTEGER;
    if (!real) fold.to = fold.mean ? LC_FLOAT64 : lc_is_unsigned(dtype) ? LC_UINT64 : LC_INT64;
    return fold;
  }
  if (reduction == LC_MIN || reduction == LC_MAX) {
    fold.kind = real ? LC_MAX_FLOAT : LC_MAX_INTEGER;
  } else {
    fold.kind = real ? LC_ARGMAX_FLOAT : LC_ARGMAX_INTEGER;
    fold.to = LC_INT64;
  }
  if (dtype == LC_UINT64) fold.flip = SIGN_BIT;
  if (reduction == LC_MIN || reduction == LC_ARGMIN) fold.flip ^= real ? SIGN_BIT : UINT64_MAX;
  return fold;
}

/* The result for no values, as a Lua value. */
static lc_value identity(lc_reduction reduction, lc_dtype dtype) {
  if (dtype == LC_BOOL)
    return (lc_value){LC_BOOL, {.b = reduction == LC_MIN || reduction == LC_ALL}};
  if (reduction == LC_MEAN) return lc_real(NAN);
  if (reduction != LC_MIN && reduction != LC_MAX)
    return lc_cast_value(lc_integer(reduction == LC_PROD), lc_lua_dtype(dtype));
  if (lc_is_float(dtype)) return lc_real(reduction == LC_MIN ? INFINITY : -INFINITY);
  int64_t low = 0, high = -1;
  if (dtype != LC_UINT64) lc_integer_range(dtype, &low, &high);
  return lc_integer(reduction == LC_MIN ? high : low);
}

static bool check_has_values(lc_reduction reduction, const lc_array *array) {
  return array->rows || !is_extreme(reduction) ||
         lc_fail_argument(lc_errors(array), 1, "an empty array has no least or greatest value");
}

static bool submit_fold(lc_command command, lc_operand out, const lc_array *array) {
  lc_array source = {0};
  bool ok = lc_contiguous(&source, array, command.as.fold.from);
  lc_operand operands[] = {out, lc_read(&source)};
  command.count = 2;
  command.operands = operands;
  ok = ok && lc_submit(lc_device_of(array), &command);
  lc_array_close(&source);
  return ok;
}

/* Reduces the dimensions from `first` up to `end`: gives the result's shape and the command's. */
static lc_shape split(const lc_shape *shape, int first, int end, bool keep, lc_shape *result) {
  lc_shape three = {3, {1, 1, 1}};
  for (int d = 0; d < shape->ndim; d++) {
    int part = d < first ? 0 : d < end ? 1 : 2;
    three.dim[part] *= shape->dim[d];
    if (part != 1 || keep) result->dim[result->ndim++] = part == 1 ? 1 : shape->dim[d];
  }
  return three;
}

static bool plan(lc_command *command, lc_shape *result, const lc_array *array, lc_axis axis,
                 bool keep) {
  if (array->rows && axis.given) {
    if (axis.number != 2 && axis.number != -1)
      return lc_fail_argument(lc_errors(array), 2, "jagged arrays reduce along axis 2 only");
    command->kind = LC_FOLD_ROWS;
    command->rows = array->rows;
    command->index = array->rows->index;
    *result = (lc_shape){keep ? 2 : 1, {command->index.rows, 1}};
    return true;
  }
  int first = 0;
  if (axis.given && !lc_check_axis(lc_errors(array), 2, &array->shape, axis.number, &first))
    return false;
  command->kind = LC_FOLD;
  command->shape =
      split(&array->shape, first, axis.given ? first + 1 : array->shape.ndim, keep, result);
  if (array->rows && keep) *result = (lc_shape){2, {1, 1}};
  return true;
}

bool lc_reduce(lc_array *out, lc_reduction reduction, const lc_array *array, lc_axis axis,
               bool keep) {
  lc_command command = {.as.fold = lc_fold_for(reduction, array->dtype)};
  lc_result result = {.dtype = command.as.fold.to, .inputs = {array}};
  if (!plan(&command, &result.shape, array, axis, keep)) return false;
  bool some_empty = command.rows ? command.rows->ranked != NULL : command.shape.dim[1] == 0;
  if (some_empty && !check_has_values(reduction, array)) return false;

  lc_array target = {0};
  bool ok = lc_open_target(&target, &result, out, 2) &&
            (!some_empty || lc_assign(&target, lc_of_value(identity(reduction, result.dtype)))) &&
            (lc_size(&array->shape) == 0 || submit_fold(command, lc_written(&target), array)) &&
            lc_deliver(out, &target);
  lc_array_close(&target);
  return ok;
}

bool lc_reduce_to_value(lc_reduction reduction, const lc_array *array, lc_value *value) {
  lc_device *device = lc_device_of(array);
  lc_command command = {.kind = LC_FOLD,
                        .shape = {3, {1, lc_size(&array->shape), 1}},
                        .as.fold = lc_fold_for(reduction, array->dtype)};
  lc_dtype dtype = command.as.fold.to;
  if (!lc_check_not_recording(device->context, "wait")) return false;
  if (lc_size(&array->shape) == 0) {
    *value = identity(reduction, dtype);
    return check_has_values(reduction, array);
  }
  /* A narrow result would too often look as if it had not been written. */
  lc_value result = {command.as.fold.to = lc_is_float(dtype) ? dtype : lc_wide_dtype(dtype)};
  if (!submit_fold(command, lc_result_slot(device, result.dtype), array) ||
      !lc_wait_for_result(device, &result.as))
    return false;
  *value = lc_cast_value(result, lc_lua_dtype(dtype));
  return true;
}
