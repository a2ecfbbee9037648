#include "ops/jagged/row_ops.h"

#include <inttypes.h>

#include "array/view.h"
#include "device/queue.h"
#include "device/transfer.h"
#include "ops/creation/generate.h"
#include "ops/elementwise.h"
#include "ops/indexing.h"
#include "ops/jagged/row_index.h"
#include "ops/reduce.h"
#include "ops/scan_sort.h"

/* Borrows `count` items along the first dimension. */
static lc_array part(lc_array array, int64_t start, int64_t count) {
  lc_narrow(&array, 0, start, count, 1);
  return array;
}

/* Applies `op` to each row's end and start. */
static bool across_rows(lc_array *out, lc_op op, const lc_array *offsets) {
  int64_t rows = offsets->shape.dim[0] - 1;
  lc_array starts = part(*offsets, 0, rows), ends = part(*offsets, 1, rows);
  return lc_apply(out, op, lc_of(&ends), lc_of(&starts));
}

/* Waits to see whether some row is empty. */
static bool attach_after_looking(lc_array *values, const lc_array *offsets) {
  lc_array empty = {0};
  lc_value some;
  bool ok = across_rows(&empty, LC_EQ, offsets) && lc_reduce_to_value(LC_ANY, &empty, &some) &&
            lc_attach_rows(values, offsets, some.as.b);
  lc_array_close(&empty);
  return ok;
}

bool lc_select_row(lc_array *view, int64_t row) {
  const int64_t *bounds =
      lc_download(view->rows->offsets, row * (int64_t)sizeof *bounds, 2 * sizeof *bounds);
  if (!bounds) return false;
  lc_narrow(view, 0, bounds[0], bounds[1] - bounds[0], 1);
  return lc_primitive_values(view, NULL);
}

bool lc_primitive_values(lc_array *view, const lc_argument *arg) {
  lc_rows_drop(view->rows);
  view->rows = NULL;
  return true;
}

/* They never change, so sharing them is as good as a copy. */
bool lc_primitive_offsets(lc_array *out, const lc_argument *arg) {
  lc_array offsets = lc_offsets(arg[1].array->rows);
  lc_array_share(out, &offsets);
  return true;
}

bool lc_primitive_lengths(lc_array *out, const lc_argument *arg) {
  lc_array offsets = lc_offsets(arg[1].array->rows);
  return across_rows(out, LC_SUB, &offsets);
}

bool lc_primitive_row_ids(lc_array *out, const lc_argument *arg) {
  return lc_row_ids(out, arg[1].array->rows, LC_INT64);
}

bool lc_primitive_with_rows(lc_array *view, const lc_argument *arg) {
  view->rows = lc_rows_retain(arg[2].array->rows);
  return true;
}

/* It takes the offsets over, which are sound. Rows that a graph had yet to fill in would send
   kernels astray. */
bool lc_primitive_with_offsets(lc_array *view, const lc_argument *arg) {
  return lc_check_not_recording(lc_device_of(view)->context, "make new rows") &&
         lc_attach_rows(view, arg[2].array, !arg[3].is_true);
}

static bool check_range(const lc_array *lengths, int64_t size) {
  lc_value least, most;
  if (lc_size(&lengths->shape) == 0) return true;
  if (!lc_reduce_to_value(LC_MIN, lengths, &least) || !lc_reduce_to_value(LC_MAX, lengths, &most))
    return false;
  if (least.as.i < 0 || most.as.i < 0)
    return lc_fail_argument(lc_errors(lengths), 2, "length %" PRId64 " is negative",
                            lc_min(least.as.i, most.as.i));
  return most.as.i <= size ||
         lc_fail_argument(lc_errors(lengths), 2, "length %" PRId64 " is out of range 0..%" PRId64,
                          most.as.i, size);
}

static bool check_total(const lc_array *lengths, int64_t size) {
  lc_value total;
  if (!lc_reduce_to_value(LC_SUM, lengths, &total)) return false;
  /* The range comes first, because the sum may have wrapped. */
  return check_range(lengths, size) &&
         (total.as.i == size ||
          lc_fail_argument(lc_errors(lengths), 2,
                           "lengths add up to %" PRId64 ", but there are %" PRId64 " values",
                           total.as.i, size));
}

bool lc_attach_lengths(lc_array *values, const lc_array *lengths) {
  int64_t rows = lengths->shape.dim[0];
  lc_array steps = {0}, offsets = {0};
  bool ok = lc_full(&steps, lc_device_of(values), lc_vector(rows + 1), lc_integer(0), LC_INT64);
  if (ok) {
    lc_array after_first = part(steps, 1, rows);
    ok = lc_assign(&after_first, lc_of(lengths)) &&
         lc_scan(&offsets, LC_SUM, &steps, (lc_axis){0}) && attach_after_looking(values, &offsets);
  }
  LC_CLOSE_ALL(&steps, &offsets);
  return ok;
}

bool lc_primitive_unflatten(lc_array *view, const lc_argument *arg) {
  const lc_array *lengths = arg[2].array;
  if (view->shape.ndim == 0)
    return lc_fail_argument(lc_errors(view), 1, "an array of shape {} has no items");
  if (lengths->shape.ndim != 1)
    return lc_fail_argument(lc_errors(view), 2, "1-D array expected, got shape %s",
                            lc_shape_text(&lengths->shape).text);
  return lc_check_integers(lengths, 2) && lc_check_device(lengths, 2, lc_device_of(view)) &&
         check_total(lengths, view->shape.dim[0]) && lc_attach_lengths(view, lengths);
}
