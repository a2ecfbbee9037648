#include "ops/along.h"

#include "array/operand.h"
#include "array/view.h"
#include "device/queue.h"
#include "program/perform.h"

static bool over_rows(lc_array *out, const lc_array *array, lc_command command, lc_dtype dtype) {
  int64_t size = lc_size(&array->shape), length = array->shape.dim[array->shape.ndim - 1];
  lc_array source = {0}, model = *array;
  if (command.kind == LC_SORT_ROWS && command.as.sort.limit > 0)
    model.shape.dim[model.shape.ndim - 1] = command.as.sort.limit;
  if (!lc_array_like(out, &model, dtype)) return false;
  if (size == 0) return true;
  bool ok = lc_contiguous(&source, array,
                          command.kind == LC_SCAN_ROWS ? command.as.fold.from : array->dtype);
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

bool lc_scan(lc_array *out, lc_reduction reduction, const lc_array *array, lc_axis axis) {
  lc_command command = {.kind = LC_SCAN_ROWS,
                        .as.fold = lc_fold_for(reduction, lc_native_dtype(array->dtype))};
  if (!lc_is_half(array->dtype)) return along(out, array, axis, command, command.as.fold.to);
  lc_array wide = {0};
  bool ok = along(&wide, array, axis, command, LC_FLOAT32) && lc_astype(out, &wide, array->dtype);
  lc_array_close(&wide);
  return ok;
}

bool lc_sort(lc_array *out, const lc_array *array, lc_axis axis, bool descending, bool indices) {
  lc_command command = {.kind = LC_SORT_ROWS, .as.sort = {descending, indices}};
  return along(out, array, axis, command, indices ? LC_INT64 : array->dtype);
}

bool lc_find_best(lc_array *out, const lc_array *array, lc_axis axis, bool descending,
                  int64_t count) {
  lc_command command = {.kind = LC_SORT_ROWS, .as.sort = {descending, true, count}};
  return along(out, array, axis, command, LC_INT64);
}

bool lc_search(lc_array *out, const lc_array *sorted, const lc_array *values, bool after_equals) {
  lc_array list = {0}, flat = {0};
  bool ok = lc_array_like(out, values, LC_INT64) && lc_contiguous(&list, sorted, sorted->dtype) &&
            lc_contiguous(&flat, values, values->dtype);
  lc_operand operands[] = {lc_as_target(out), lc_as_source(&list), lc_as_source(&flat)};
  lc_command command = {LC_SEARCH,
                        3,
                        operands,
                        {2, {lc_size(&values->shape), sorted->shape.dim[0]}},
                        .as.after_equals = after_equals};
  ok = ok && (command.shape.dim[0] == 0 || lc_enqueue(lc_device_of(out), &command));
  LC_CLOSE_ALL(&list, &flat);
  return ok;
}
