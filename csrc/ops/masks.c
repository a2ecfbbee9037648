/* Keeping what a mask marks, which waits for the size of the result. */
#include "array/operand.h"
#include "device/queue.h"
#include "device/transfer.h"
#include "ops/elementwise.h"
#include "ops/indexing.h"
#include "ops/jagged/row_index.h"

static bool index_mask(lc_array *words, const lc_array *mask) {
  lc_device *device = lc_device_of(mask);
  int64_t size = lc_size(&mask->shape);
  lc_array flags = {0};
  bool ok =
      lc_check_not_recording(device->context, "wait") && lc_contiguous(&flags, mask, LC_BOOL) &&
      lc_array_new(words, device, LC_UINT8, (lc_shape){2, {size / 64 + 1, sizeof(lc_row_word)}});
  lc_operand operands[] = {lc_as_target(words), lc_as_source(&flags)};
  ok = ok && lc_enqueue(device, &(lc_command){LC_INDEX_MASK, 2, operands, lc_vector(size)});
  lc_array_close(&flags);
  return ok;
}

/* Gives positions if there are no values. */
static bool compact(lc_array *out, const lc_array *words, int64_t size, const lc_array *values) {
  const lc_row_word *last =
      lc_download(words->buffer, size / 64 * (int64_t)sizeof *last, sizeof *last);
  if (!last) return false;
  int64_t kept = lc_ends_before(last, size % 64);
  if (!lc_array_new(out, lc_device_of(words), values ? values->dtype : LC_INT64, lc_vector(kept)))
    return false;
  lc_operand operands[] = {lc_as_target(out), lc_as_source(words),
                           lc_as_source(values ? values : words)};
  lc_command command = {LC_COMPACT, values ? 3 : 2, operands, lc_vector(size), .as.kept = kept};
  return kept == 0 || lc_enqueue(lc_device_of(words), &command);
}

bool lc_gives_flat_positions(const lc_argument *arg) { return !arg[2].is_true; }

bool lc_primitive_nonzero(lc_array *out, const lc_argument *arg) {
  const lc_array *mask = arg[1].array;
  lc_array words = {0};
  bool ok = index_mask(&words, mask) && compact(out, &words, lc_size(&mask->shape), NULL);
  lc_array_close(&words);
  return ok;
}

static bool find_offsets(lc_array *out, const lc_array *words, const lc_rows *rows) {
  lc_array old = lc_offsets(rows);
  if (!lc_array_like(out, &old, LC_INT64)) return false;
  lc_operand operands[] = {lc_as_target(out), lc_as_source(words), lc_as_source(&old)};
  return lc_enqueue(lc_device_of(words), &(lc_command){LC_COUNT_BEFORE, 3, operands, old.shape});
}

/* The mask has a bool for each item along the first dimension. Rows, if any, all stay. */
bool lc_primitive_compact(lc_array *out, const lc_argument *arg) {
  const lc_array *array = arg[1].array, *mask = arg[2].array;
  if (!lc_check_device(mask, 2, lc_device_of(array))) return false;
  lc_array values = lc_values(array), words = {0}, offsets = {0}, flat = {0}, positions = {0};
  int64_t size = values.shape.dim[0];
  bool ok =
      index_mask(&words, mask) && (!array->rows || find_offsets(&offsets, &words, array->rows));
  if (values.shape.ndim == 1 && !lc_is_complex(values.dtype))
    ok = ok && lc_contiguous(&flat, &values, values.dtype) && compact(out, &words, size, &flat);
  else ok = ok && compact(&positions, &words, size, NULL) && lc_take(out, &values, &positions);
  ok = ok && (!array->rows || lc_attach_rows(out, &offsets, true));
  LC_CLOSE_ALL(&words, &offsets, &flat, &positions);
  return ok;
}
