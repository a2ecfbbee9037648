#include "ops/scan_sort.h"

#include "array/operand.h"
#include "array/view.h"
#include "device/queue.h"
#include "ops/creation/generate.h"
#include "ops/elementwise.h"
#include "ops/jagged/row_index.h"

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

/* Where each row starts. If most are empty, where each item's row starts gives fewer of those. */
static bool find_starts(lc_array *out, lc_rows *rows) {
  lc_array starts = lc_offsets(rows);
  starts.shape.dim[0]--;
  if (rows->index.rows > rows->index.size) return lc_spread(out, &starts, rows);
  lc_array_share(out, &starts);
  return true;
}

/* The offsets of so many copies of rows that have `size` items, one after another. */
static bool repeat_offsets(lc_array *out, lc_array starts, int64_t size, int64_t times) {
  lc_device *device = lc_device_of(&starts);
  lc_array shifts = {0};
  lc_shape table = {2, {times, starts.shape.dim[0]}};
  bool ok =
      lc_full(out, device, lc_vector(lc_size(&table) + 1), lc_integer(times * size), LC_INT64) &&
      lc_array_new(&shifts, device, LC_INT64, (lc_shape){2, {times, 1}}) &&
      lc_fill_steps(&shifts, 0, size);
  lc_array all_but_last = *out;
  lc_set_row_major(&all_but_last, table);
  ok = ok && lc_apply(&all_but_last, LC_ADD, lc_of(&starts), lc_of(&shifts));
  lc_array_close(&shifts);
  return ok;
}

/* For values whose last dimension the rows divide. Each of its lines gets a copy of them. */
static bool over_repeated_rows(lc_array *out, const lc_array *values, lc_rows *rows,
                               lc_command command, lc_dtype dtype) {
  int64_t size = lc_size(&values->shape);
  if (size == 0) return lc_array_like(out, values, dtype);
  lc_array flat = {0}, starts = {0}, offsets = {0};
  bool ok = lc_contiguous(&flat, values, values->dtype);
  lc_set_row_major(&flat, lc_vector(size));
  ok = ok && find_starts(&starts, rows) &&
       repeat_offsets(&offsets, lc_values(&starts), rows->index.size, size / rows->index.size) &&
       lc_attach_rows(&flat, &offsets, rows->ranked != NULL) &&
       over_rows(out, &flat, command, dtype);
  lc_set_row_major(out, values->shape);
  LC_CLOSE_ALL(&flat, &starts, &offsets);
  return ok;
}

static bool is_fusable(const lc_command *command, const lc_array *array, int axis) {
  lc_fold_kind kind = command->as.fold.kind;
  return command->kind == LC_SCAN_ROWS &&
         (kind == LC_SUM_SINGLE || kind == LC_SUM_DOUBLE || kind == LC_SUM_INTEGER) &&
         !array->rows && lc_size(&array->shape) > 0 && lc_fits_on_chip(array, 1u << axis);
}

static bool along(lc_array *out, const lc_array *array, lc_axis axis, lc_command command,
                  lc_dtype dtype) {
  int last = array->shape.ndim - 1, chosen;
  if (!lc_check_own_axis(array, 2, axis.given ? axis.number : array->rows ? 2 : -1, &chosen))
    return false;
  if (is_fusable(&command, array, chosen))
    return lc_perform_scan(out, command.as.fold, chosen, array);
  if (chosen == last && !lc_has_inner(array)) return over_rows(out, array, command, dtype);

  lc_array turned = lc_values(array), result = {0};
  lc_swap_axes(&turned, chosen, last);
  bool ok = array->rows && chosen == 0
                ? over_repeated_rows(&result, &turned, array->rows, command, dtype)
                : over_rows(&result, &turned, command, dtype);
  lc_array view = result;
  view.rows = array->rows;
  lc_swap_axes(&view, chosen, last);
  ok = ok && lc_astype(out, &view, dtype);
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

static lc_axis axis_of(const lc_argument *axis) {
  return (lc_axis){axis->given, lc_integer_or(axis, 0)};
}

bool lc_is_plain_scan(const lc_argument *arg) { return !arg[3].given && !arg[4].is_true; }

bool lc_primitive_scan(lc_array *out, const lc_argument *arg) {
  return lc_scan(out, (lc_reduction)arg->integer, arg[1].array, axis_of(&arg[2]));
}

/* The rows have float32 or float64. */
bool lc_primitive_softmax_rows(lc_array *out, const lc_argument *arg) {
  return along(out, arg[1].array, (lc_axis){0}, (lc_command){LC_SOFTMAX_ROWS}, arg[1].array->dtype);
}

/* The variant gives indices. */
bool lc_primitive_sort(lc_array *out, const lc_argument *arg) {
  lc_command command = {.kind = LC_SORT_ROWS, .as.sort = {arg[3].is_true, arg->integer}};
  return along(out, arg[1].array, axis_of(&arg[2]), command,
               arg->integer ? LC_INT64 : arg[1].array->dtype);
}

/* The indices of the first few that a sort would give. The axis has so many. */
bool lc_primitive_find_best(lc_array *out, const lc_argument *arg) {
  lc_command command = {.kind = LC_SORT_ROWS, .as.sort = {arg[3].is_true, true, arg[4].integer}};
  return along(out, arg[1].array, axis_of(&arg[2]), command, LC_INT64);
}

/* Both arrays have one dtype. */
bool lc_primitive_search(lc_array *out, const lc_argument *arg) {
  const lc_array *sorted = arg[1].array, *values = arg[2].array;
  if (!lc_check_device(values, 2, lc_device_of(sorted))) return false;
  lc_array flat = {0};
  bool ok = lc_array_like(out, values, LC_INT64) && lc_contiguous(&flat, values, values->dtype);
  lc_operand operands[] = {lc_as_target(out), lc_as_source(sorted), lc_as_source(&flat)};
  lc_command command = {LC_SEARCH,
                        3,
                        operands,
                        {2, {lc_size(&values->shape), sorted->shape.dim[0]}},
                        .as.after_equals = arg[3].is_true};
  ok = ok && (command.shape.dim[0] == 0 || lc_enqueue(lc_device_of(out), &command));
  lc_array_close(&flat);
  return ok;
}
