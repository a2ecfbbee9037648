#include "ops/jagged.h"

#include <inttypes.h>

#include "array/view.h"
#include "ops/along.h"
#include "ops/elementwise.h"
#include "ops/generate.h"
#include "ops/indexing.h"
#include "ops/masks.h"
#include "ops/reduce.h"
#include "ops/rows.h"
#include "ops/stream.h"

static lc_input integer(int64_t value) { return lc_of_value(lc_integer(value)); }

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

bool lc_row(lc_array *view, const lc_array *jagged, int64_t row) {
  const int64_t *bounds =
      lc_download(jagged->rows->offsets, row * (int64_t)sizeof *bounds, 2 * sizeof *bounds);
  if (!bounds) return false;
  lc_array values = part(lc_values(jagged), bounds[0], bounds[1] - bounds[0]);
  lc_array_share(view, &values);
  return true;
}

bool lc_lengths(lc_array *out, const lc_array *jagged) {
  lc_array offsets = lc_offsets(jagged->rows);
  return across_rows(out, LC_SUB, &offsets);
}

static bool check_flat(const lc_array *array, int argument) {
  return array->shape.ndim == 1 ||
         lc_fail_argument(lc_errors(array), argument, "1-D array expected, got shape %s",
                          lc_shape_text(&array->shape).text);
}

static bool check_labels(const lc_array *values, const lc_array *labels) {
  if (values->shape.ndim == 0)
    return lc_fail_argument(lc_errors(values), 1, "an array of shape {} has no items");
  return check_flat(labels, 2) && lc_check_integers(labels, 2) &&
         lc_check_device(labels, 2, lc_device_of(values));
}

static bool check_within(const lc_array *array, const char *what, int64_t low, int64_t high) {
  lc_value least, most;
  if (lc_size(&array->shape) == 0) return true;
  if (!lc_reduce_to_value(LC_MIN, array, &least) || !lc_reduce_to_value(LC_MAX, array, &most))
    return false;
  int64_t worst = least.as.i < low ? least.as.i : most.as.i;
  if (worst >= low && worst <= high) return true;
  if (low == 0 && worst < 0)
    return lc_fail_argument(lc_errors(array), 2, "%s %" PRId64 " is negative", what, worst);
  return lc_fail_argument(lc_errors(array), 2,
                          "%s %" PRId64 " is out of range %" PRId64 "..%" PRId64, what, worst, low,
                          high);
}

static bool check_total(const lc_array *lengths, int64_t size) {
  lc_value total;
  if (!lc_reduce_to_value(LC_SUM, lengths, &total)) return false;
  /* The range comes first, because the sum may have wrapped. */
  return check_within(lengths, "length", 0, size) &&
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

bool lc_unflatten(lc_array *out, const lc_array *values, const lc_array *lengths) {
  if (!check_labels(values, lengths) || !check_total(lengths, values->shape.dim[0])) return false;
  lc_array_share(out, values);
  return lc_attach_lengths(out, lengths);
}

bool lc_group(lc_array *out, const lc_array *values, const lc_array *keys, int64_t rows) {
  if (!check_labels(values, keys)) return false;
  if (keys->shape.dim[0] != values->shape.dim[0])
    return lc_fail_argument(lc_errors(keys), 2,
                            "%" PRId64 " keys expected, one for each value, got %" PRId64,
                            values->shape.dim[0], keys->shape.dim[0]);
  lc_array order = {0}, lengths = {0};
  bool ok = check_within(keys, "key", 1, rows) &&
            lc_full(&lengths, lc_device_of(keys), lc_vector(rows), lc_integer(0), LC_INT64) &&
            lc_put(&lengths, keys, integer(1), LC_ADD_TO) &&
            lc_sort(&order, keys, (lc_axis){0}, false, true) && lc_take(out, values, &order) &&
            lc_attach_lengths(out, &lengths);
  LC_CLOSE_ALL(&order, &lengths);
  return ok;
}

/* For each value, its place in the flattened matrix, from 1, and whether it falls inside. */
static bool find_places(lc_array *places, lc_array *inside, const lc_array *jagged, int64_t width) {
  int64_t rows = jagged->rows->index.rows;
  lc_array starts = part(lc_offsets(jagged->rows), 0, rows), corners = {0}, items = *jagged;
  items.shape.ndim = 1;
  bool ok = lc_array_like(places, &items, LC_INT64) && lc_fill_steps(places, 1, 1) &&
            lc_apply(places, LC_SUB, lc_of(places), lc_of(&starts)) &&
            lc_apply(inside, LC_LE, lc_of(places), integer(width)) &&
            lc_array_new(&corners, lc_device_of(jagged), LC_INT64, lc_vector(rows)) &&
            lc_fill_steps(&corners, 0, width) &&
            lc_apply(places, LC_ADD, lc_of(places), lc_of(&corners));
  lc_array_close(&corners);
  return ok;
}

static bool scatter_rows(const lc_array *matrix, const lc_array *jagged) {
  lc_array flat = *matrix, places = {0}, inside = {0}, kept = {0}, kept_places = {0},
           kept_values = {0};
  lc_shape shape = jagged->shape;
  shape.dim[0] = matrix->shape.dim[0] * matrix->shape.dim[1];
  lc_set_row_major(&flat, shape);
  bool ok = find_places(&places, &inside, jagged, matrix->shape.dim[1]) &&
            lc_nonzero(&kept, &inside) && lc_take(&kept_places, &places, &kept) &&
            lc_take(&kept_values, jagged, &kept) &&
            lc_put(&flat, &kept_places, lc_of(&kept_values), LC_REPLACE);
  LC_CLOSE_ALL(&places, &inside, &kept, &kept_places, &kept_values);
  return ok;
}

bool lc_pad(lc_array *out, const lc_array *jagged, lc_value value, int64_t width) {
  int64_t rows = jagged->rows->index.rows;
  lc_value columns = lc_integer(lc_max(width, 0));
  lc_array lengths = {0};
  bool ok = width >= 0 || rows == 0 ||
            (lc_lengths(&lengths, jagged) && lc_reduce_to_value(LC_MAX, &lengths, &columns));
  lc_array_close(&lengths);
  lc_shape shape = lc_outward_shape(jagged);
  shape.dim[1] = columns.as.i;
  return ok && lc_full(out, lc_device_of(jagged), shape, value, jagged->dtype) &&
         scatter_rows(out, jagged);
}

bool lc_copy_to(lc_array *out, const lc_array *array, lc_device *device) {
  if (device == lc_device_of(array)) return lc_astype(out, array, array->dtype);
  if (!lc_send(out, array, device)) return false;
  if (!array->rows) return true;
  lc_array offsets = lc_offsets(array->rows), sent = {0};
  bool ok =
      lc_send(&sent, &offsets, device) && lc_attach_rows(out, &sent, array->rows->ranked != NULL);
  lc_array_close(&sent);
  return ok;
}
