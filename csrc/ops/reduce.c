#include "ops/reduce.h"

#include "array/operand.h"
#include "device/queue.h"
#include "ops/elementwise.h"
#include "ops/target.h"

static bool check_has_values(lc_reduction reduction, const lc_array *array) {
  return array->rows || !lc_picks_one(reduction) ||
         lc_fail_argument(lc_errors(array), 1, "an empty array has no least or greatest value");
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
  bool ok =
      lc_open_target(&target, &result, out, 2) &&
      (!some_empty || lc_assign(&target, lc_of_value(lc_empty_result(reduction, result.dtype)))) &&
      (lc_size(&array->shape) == 0 || lc_perform_fold(command, lc_as_target(&target), array)) &&
      lc_deliver(out, &target);
  lc_array_close(&target);
  return ok;
}

bool lc_reduce_to_value(lc_reduction reduction, const lc_array *array, lc_value *value) {
  lc_fold fold = lc_fold_for(reduction, array->dtype);
  if (lc_size(&array->shape) > 0) return lc_fold_to_value(fold, array, value);
  *value = lc_empty_result(reduction, fold.to);
  return lc_check_not_recording(lc_device_of(array)->context, "wait") &&
         check_has_values(reduction, array);
}
