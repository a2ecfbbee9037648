#include "ops/along.h"

#include "array/operand.h"
#include "array/reduction.h"
#include "array/view.h"
#include "device/queue.h"
#include "program/perform.h"

static bool over_rows(lc_array *out, const lc_array *array, lc_command command, lc_dtype dtype) {
  int64_t size = lc_size(&array->shape), length = array->shape.dim[array->shape.ndim - 1];
  if (!lc_array_like(out, array, dtype)) return false;
  if (size == 0) return true;
  lc_array source = {0};
  bool ok = lc_contiguous(&source, array, array->dtype);
  lc_operand operands[] = {lc_as_target(out), lc_as_source(&source)};
  command.count = 2;
  command.operands = operands;
  command.rows = array->rows;
  command.index = array->rows
                      ? array->rows->index
                      : (lc_row_index){.rows = size / length, .size = size, .length = length};
  ok = ok && lc_enqueue(lc_device_of(array), &command);
  lc_array_close(&source);
  return ok;
}

static bool along(lc_array *out, const lc_array *array, lc_axis axis, lc_command command,
                  lc_dtype dtype) {
  int64_t number = axis.given ? axis.number : -1;
  int last = array->shape.ndim - 1, chosen = last;
  if (array->rows && number != 2 && number != -1)
    return lc_fail_argument(lc_errors(array), 2, "jagged arrays work along axis 2 only");
  if (!array->rows && !lc_check_axis(lc_errors(array), 2, &array->shape, number, &chosen))
    return false;
  if (chosen == last) return over_rows(out, array, command, dtype);

  lc_array turned = *array, result = {0};
  lc_swap_axes(&turned, chosen, last);
  bool ok = over_rows(&result, &turned, command, dtype);
  lc_swap_axes(&result, chosen, last);
  ok = ok && lc_astype(out, &result, dtype);
  lc_array_close(&result);
  return ok;
}

bool lc_cumsum(lc_array *out, const lc_array *array, lc_axis axis) {
  lc_fold sum = lc_fold_for(LC_SUM, array->dtype);
  return along(out, array, axis, (lc_command){.kind = LC_SCAN_ROWS, .as.fold = sum}, sum.to);
}

bool lc_sort(lc_array *out, const lc_array *array, lc_axis axis, bool descending, bool indices) {
  lc_command command = {.kind = LC_SORT_ROWS, .as.sort = {descending, indices}};
  return along(out, array, axis, command, indices ? LC_INT64 : array->dtype);
}
