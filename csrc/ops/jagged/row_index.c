#include "ops/jagged/row_index.h"

#include "array/operand.h"
#include "device/queue.h"
#include "fusion/calls/defer.h"
#include "fusion/window.h"
#include "ops/creation/range.h"

static bool plan_rows(lc_rows *rows, const lc_array *offsets, int64_t size, bool may_be_empty) {
  lc_device *device = lc_device_of(offsets);
  int64_t count = offsets->shape.dim[0] - 1;
  lc_array ranked = {0}, words = {0};
  lc_shape word_shape = {2, {lc_ceil_div(size, 64), sizeof(lc_row_word)}};
  bool ok =
      lc_prepare_read(offsets->buffer) && lc_array_new(&words, device, LC_UINT8, word_shape) &&
      (!may_be_empty || lc_array_new(&ranked, device, LC_INT64, lc_vector(lc_min(count, size))));
  if (ok) {
    rows->id = offsets->per_row_of ? offsets->per_row_of : offsets->buffer->serial;
    rows->offsets = lc_buffer_retain(offsets->buffer);
    rows->words = lc_buffer_retain(words.buffer);
    rows->ranked = ranked.buffer ? lc_buffer_retain(ranked.buffer) : NULL;
    rows->index = (lc_row_index){
        .rows = count,
        .size = size,
        .offsets = (int64_t *)lc_buffer_address(rows->offsets, 0),
        .words = (lc_row_word *)lc_buffer_address(rows->words, 0),
        .ranked = rows->ranked ? (int64_t *)lc_buffer_address(rows->ranked, 0) : NULL};
    lc_operand outs[] = {lc_as_target(&words), lc_as_target(&ranked)};
    lc_command command = {LC_PLAN_ROWS, 1 + may_be_empty, outs, .index = rows->index, .rows = rows};
    ok = size == 0 || lc_enqueue(device, &command);
  }
  LC_CLOSE_ALL(&ranked, &words);
  return ok;
}

bool lc_attach_rows(lc_array *values, const lc_array *offsets, bool may_be_empty) {
  if (values->shape.ndim == LC_MAX_DIMS)
    return lc_fail(lc_errors(values), "the result would have more than %d dimensions", LC_MAX_DIMS);
  values->owns_rows = true;
  values->rows = lc_rows_retain(lc_new(lc_errors(values), 1, sizeof *values->rows));
  if (values->rows && plan_rows(values->rows, offsets, values->shape.dim[0], may_be_empty))
    return true;
  lc_rows_drop(values->rows);
  values->rows = NULL;
  return false;
}

bool lc_spread(lc_array *out, const lc_array *per_row, lc_rows *rows) {
  lc_call call = lc_cast_call(per_row, per_row->dtype);
  call.in->by_row = true;
  call.shape = lc_vector(rows->index.size);
  call.rows = rows;
  return lc_perform(&call, out);
}

bool lc_row_ids(lc_array *out, lc_rows *rows, lc_dtype dtype) {
  lc_array numbers = {0};
  bool ok = lc_array_new(&numbers, rows->offsets->device, dtype, lc_vector(rows->index.rows)) &&
            lc_fill_steps(&numbers, 1, 1) && lc_spread(out, &numbers, rows);
  lc_array_close(&numbers);
  return ok;
}
