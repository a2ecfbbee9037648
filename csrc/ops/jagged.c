#include "ops/jagged.h"

#include <inttypes.h>

#include "array/view.h"
#include "device/queue.h"
#include "ops/along.h"
#include "ops/elementwise.h"
#include "ops/generate.h"
#include "ops/indexing.h"
#include "ops/reduce.h"
#include "ops/stream.h"
#include "program/window.h"

static lc_input integer(int64_t value) { return lc_of_value(lc_integer(value)); }

/* Borrows `count` elements of a 1-D array. */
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

/* Lists the rows that have values, unless that is all of them. */
static bool rank_rows(lc_array *ranked, const lc_array *offsets, int64_t *filled) {
  int64_t rows = offsets->shape.dim[0] - 1;
  if (*filled == rows) return true;
  lc_array nonempty = {0};
  lc_value count = lc_integer(*filled);
  bool ok = across_rows(&nonempty, LC_GT, offsets) &&
            (*filled >= 0 || lc_reduce_to_value(LC_SUM, &nonempty, &count)) &&
            (count.as.i == rows || lc_nonzero(ranked, &nonempty, count.as.i, 0));
  *filled = count.as.i;
  lc_array_close(&nonempty);
  return ok;
}

static bool plan_rows(lc_rows *rows, const lc_array *offsets, int64_t size, int64_t filled) {
  lc_device *device = lc_device_of(offsets);
  lc_array ranked = {0}, words = {0};
  lc_shape word_shape = {2, {lc_ceil_div(size, 64), sizeof(lc_row_word)}};
  bool ok = lc_prepare_read(offsets->buffer) && rank_rows(&ranked, offsets, &filled) &&
            lc_array_new(&words, device, LC_UINT8, word_shape);
  if (ok) {
    rows->offsets = lc_buffer_retain(offsets->buffer);
    rows->words = lc_buffer_retain(words.buffer);
    rows->ranked = ranked.buffer ? lc_buffer_retain(ranked.buffer) : NULL;
    rows->index = (lc_row_index){
        .rows = offsets->shape.dim[0] - 1,
        .size = size,
        .offsets = (int64_t *)lc_buffer_address(rows->offsets, 0),
        .words = (lc_row_word *)lc_buffer_address(rows->words, 0),
        .ranked = rows->ranked ? (int64_t *)lc_buffer_address(rows->ranked, 0) : NULL};
    lc_operand out = lc_as_target(&words);
    lc_command command = {LC_PLAN_ROWS,         1,           &out, .shape = lc_vector(filled),
                          .index = rows->index, .rows = rows};
    ok = size == 0 || lc_enqueue(device, &command);
  }
  LC_CLOSE_ALL(&ranked, &words);
  return ok;
}

bool lc_attach_rows(lc_array *values, const lc_array *offsets, int64_t filled) {
  values->owns_rows = true;
  values->rows = lc_rows_retain(lc_new(lc_errors(values), 1, sizeof *values->rows));
  if (values->rows && plan_rows(values->rows, offsets, values->shape.dim[0], filled)) return true;
  lc_rows_drop(values->rows);
  values->rows = NULL;
  return false;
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
  return check_flat(values, 1) && check_flat(labels, 2) && lc_check_integers(labels, 2) &&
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
         lc_scan(&offsets, LC_SUM, &steps, (lc_axis){0}) && lc_attach_rows(values, &offsets, -1);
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
  lc_array starts = part(lc_offsets(jagged->rows), 0, rows), corners = {0};
  bool ok = lc_array_like(places, jagged, LC_INT64) && lc_fill_steps(places, 1, 1) &&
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
  lc_set_row_major(&flat, lc_vector(lc_size(&matrix->shape)));
  bool ok = find_places(&places, &inside, jagged, matrix->shape.dim[1]) &&
            lc_nonzero(&kept, &inside, -1, 1) && lc_take(&kept_places, &places, &kept) &&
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
  return ok &&
         lc_full(out, lc_device_of(jagged), (lc_shape){2, {rows, columns.as.i}}, value,
                 jagged->dtype) &&
         scatter_rows(out, jagged);
}

bool lc_copy_to(lc_array *out, const lc_array *array, lc_device *device) {
  if (device == lc_device_of(array)) return lc_astype(out, array, array->dtype);
  if (!lc_send(out, array, device)) return false;
  if (!array->rows) return true;
  lc_array offsets = lc_offsets(array->rows), sent = {0};
  bool ok = lc_send(&sent, &offsets, device) && lc_attach_rows(out, &sent, -1);
  lc_array_close(&sent);
  return ok;
}
