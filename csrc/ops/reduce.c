#include "ops/reduce.h"

#include "device/queue.h"
#include "ops/elementwise.h"
#include "ops/output.h"

static bool check_has_values(lc_reduction reduction, const lc_array *array) {
  return !lc_picks_one(reduction) ||
         lc_fail_argument(lc_errors(array), 1, "an empty array has no least or greatest value");
}

static bool plan(lc_folding *folding, lc_result *result, const lc_array *array, lc_axis axis,
                 bool keep) {
  lc_shape *shape = &result->shape;
  if (axis.given && !lc_check_own_axis(array, 2, axis.number, &folding->first)) return false;
  folding->end = axis.given ? folding->first + 1 : array->shape.ndim;
  if (folding->first > 0) {
    result->rows = array->rows;
  } else if (array->rows && (axis.given || keep)) {
    if (axis.given) folding->traversal = LC_ALONG_ROWS;
    shape->dim[shape->ndim++] = axis.given ? array->rows->index.rows : 1;
  }
  for (int d = 0; d < array->shape.ndim; d++) {
    bool folded = d >= folding->first && d < folding->end;
    if (!folded || keep) shape->dim[shape->ndim++] = folded ? 1 : array->shape.dim[d];
  }
  return true;
}

bool lc_has_one_axis(const lc_argument *arg) { return !arg[2].is_true || arg[2].list.ndim == 1; }

bool lc_is_plain_total(const lc_argument *arg) { return lc_has_one_axis(arg) && !arg[5].given; }

bool lc_primitive_reduce(lc_array *out, const lc_argument *arg) {
  lc_reduction reduction = (lc_reduction)arg->integer;
  const lc_array *array = arg[1].array;
  lc_axis axis = {arg[2].is_true, arg[2].is_true ? arg[2].list.dim[0] : 0};
  bool could_wrap =
      reduction == LC_PROD && !lc_is_float(array->dtype) && out->buffer && lc_is_float(out->dtype);
  lc_folding folding = {lc_fold_for(reduction, could_wrap ? LC_FLOAT64 : array->dtype),
                        LC_ALONG_LINES};
  /* A total is rounded only once, to the dtype that it goes into. */
  if (out->buffer && lc_is_float(folding.fold.to) && lc_is_float(out->dtype))
    folding.fold.to = out->dtype;
  lc_result result = {.dtype = folding.fold.to, .inputs = {array}};
  if (!plan(&folding, &result, array, axis, arg[3].is_true)) return false;
  bool some_empty = folding.traversal == LC_ALONG_ROWS
                        ? array->rows->ranked != NULL
                        : lc_split(&array->shape, folding.first, folding.end).dim[1] == 0;
  bool covers_rows = array->rows && !result.rows;
  if (some_empty && !covers_rows && !check_has_values(reduction, array)) return false;

  lc_array target = {0};
  bool ok =
      lc_open_target(&target, &result, out, 2) &&
      (!some_empty || lc_assign(&target, lc_of_value(lc_empty_result(reduction, result.dtype)))) &&
      (lc_size(&array->shape) == 0 ||
       lc_perform_fold(&target, target.buffer != out->buffer, &folding, array)) &&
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
