#include "ops/reduce.h"

#include "array/operand.h"
#include "device/queue.h"
#include "ops/elementwise.h"
#include "ops/output.h"
#include "ops/short_reduce.h"

static bool check_has_values(lc_reduction reduction, const lc_array *array) {
  return !lc_picks_one(reduction) ||
         lc_fail_argument(lc_errors(array), 1, "an empty array has no least or greatest value");
}

/* With no list, all of them. */
static bool check_axes(unsigned *axes, const lc_array *array, const lc_shape *list) {
  *axes = list ? 0 : (1u << array->shape.ndim) - 1;
  for (int i = 0, axis; list && i < list->ndim; i++) {
    if (!lc_check_own_axis(array, 2, list->dim[i], &axis)) return false;
    if (*axes >> axis & 1)
      return lc_fail_argument(lc_errors(array), 2, "axis %d is repeated", axis + 1);
    *axes |= 1u << axis;
  }
  return true;
}

static bool plan(lc_folding *folding, lc_result *result, const lc_array *array,
                 const lc_shape *list, bool keep) {
  lc_shape *shape = &result->shape;
  if (!check_axes(&folding->axes, array, list)) return false;
  if (!(folding->axes & 1)) {
    result->rows = array->rows;
  } else if (array->rows && (list || keep)) {
    if (list) folding->traversal = LC_ALONG_ROWS;
    shape->dim[shape->ndim++] = list ? array->rows->index.rows : 1;
  }
  for (int d = 0; d < array->shape.ndim; d++) {
    bool folded = folding->axes >> d & 1;
    if (!folded || keep) shape->dim[shape->ndim++] = folded ? 1 : array->shape.dim[d];
  }
  return true;
}

bool lc_has_plain_axes(const lc_argument *arg) {
  return !arg[2].is_true || arg[2].list.ndim == 1 || (arg[2].list.ndim > 1 && !arg[1].array->rows);
}

/* With neither a dtype nor `skipnan`. Only a sum can have both. */
bool lc_is_plain_reduction(const lc_argument *arg) {
  return lc_has_plain_axes(arg) && !arg[5].given && !(arg->integer == LC_SUM && arg[6].given);
}

bool lc_primitive_reduce(lc_array *out, const lc_argument *arg) {
  lc_reduction reduction = (lc_reduction)arg->integer;
  const lc_array *array = arg[1].array;
  bool could_wrap =
      reduction == LC_PROD && !lc_is_float(array->dtype) && out->buffer && lc_is_float(out->dtype);
  bool wants_doubles = out->buffer && out->dtype == LC_FLOAT64 && lc_is_float(array->dtype);
  lc_folding folding = {
      lc_fold_for(reduction, could_wrap || wants_doubles ? LC_FLOAT64 : array->dtype),
      LC_ALONG_LINES};
  /* A total is rounded only once, to the dtype that it goes into. */
  if (out->buffer && lc_is_float(folding.fold.to) && lc_is_float(out->dtype))
    folding.fold.to = out->dtype;
  lc_result result = {.dtype = folding.fold.to, .inputs = {array}};
  if (!plan(&folding, &result, array, arg[2].is_true ? &arg[2].list : NULL, arg[3].is_true))
    return false;
  if (!out->buffer && lc_is_short(reduction, &folding, array, arg[3].is_true))
    return lc_reduce_by_slices(out, &result.shape, reduction, &folding, array);
  int64_t size = lc_size(&array->shape);
  bool some_empty = folding.traversal == LC_ALONG_ROWS
                        ? array->rows->ranked != NULL
                        : size == 0 && lc_lines_along(&array->shape, folding.axes).dim[1] == 0;
  bool covers_rows = array->rows && !result.rows;
  if (some_empty && !covers_rows && !check_has_values(reduction, array)) return false;

  lc_array target;
  lc_array_init(&target);
  bool ok =
      lc_open_target(&target, &result, out, 2) &&
      (!some_empty || lc_assign(&target, lc_of_value(lc_empty_result(reduction, result.dtype)))) &&
      (size == 0 || lc_perform_fold(&target, target.buffer != out->buffer, &folding, array)) &&
      lc_deliver(out, &target);
  if (ok && folding.traversal == LC_ALONG_ROWS && array->shape.ndim == 1)
    out->per_row_of = array->rows->id;
  lc_array_close(&target);
  return ok;
}

bool lc_reduce_to_value(lc_reduction reduction, const lc_array *array, lc_value *value) {
  lc_fold fold = lc_fold_for(reduction, array->dtype);
  if (lc_size(&array->shape) > 0) return lc_fold_to_value(fold, array, value);
  *value = lc_empty_result(reduction, fold.to);
  return lc_check_not_recording(lc_device_of(array)->context, "wait") &&
         (array->rows || check_has_values(reduction, array));
}
