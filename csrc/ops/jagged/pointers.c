#include "ops/jagged/pointers.h"

#include <stdlib.h>

#include "device/queue.h"
#include "fusion/graph_recording.h"
#include "fusion/window.h"
#include "ops/creation/generate.h"
#include "ops/elementwise.h"
#include "ops/host_copy.h"
#include "ops/jagged/row_ops.h"

static int64_t address_of(const lc_array *array) {
  return (int64_t)(intptr_t)lc_buffer_address(array->buffer, array->offset);
}

static bool check_target(const lc_pointers *pointers, const lc_array *target,
                         const lc_device *device) {
  lc_error *error = lc_errors(target);
  int last = target->shape.ndim - 1;
  if (!target->rows && last != !pointers->separate)
    return lc_fail_argument(error, 1, "%s expected, got shape %s",
                            pointers->separate ? "1-D arrays"
                                               : "matrix, jagged array or list of arrays",
                            lc_shape_text(&target->shape).text);
  if (target->dtype != pointers->dtype)
    return lc_fail_argument(error, 1, "rows have different dtypes, %s and %s",
                            lc_dtype_name(pointers->dtype), lc_dtype_name(target->dtype));
  if (target->rows ? !lc_is_contiguous(target)
                   : target->stride[last] != 1 && target->shape.dim[last] > 1)
    return lc_fail_argument(error, 1, "rows are not contiguous; use copy");
  return lc_check_device(target, 1, device) && lc_prepare_read(target->buffer);
}

/* Writes one number for each separate row. */
static bool write_each(const lc_array *out, const lc_pointers *pointers,
                       int64_t (*number)(const lc_array *)) {
  int64_t *numbers = lc_new(lc_errors(out), (size_t)pointers->target_count, sizeof *numbers);
  for (int64_t i = 0; numbers && i < pointers->target_count; i++)
    numbers[i] = number(&pointers->targets[i]);
  bool ok = numbers && lc_upload_bytes(out, numbers);
  free(numbers);
  return ok;
}

static bool write_table(lc_pointers *pointers) {
  lc_array *table = &pointers->table;
  const lc_array *target = pointers->targets;
  int64_t width = lc_width(pointers->dtype);
  if (pointers->separate) return write_each(table, pointers, address_of);
  if (!target->rows) return lc_fill_steps(table, address_of(target), target->stride[0] * width);
  lc_array starts = lc_offsets(target->rows);
  starts.shape = table->shape;
  return lc_apply(table, LC_MUL, lc_of(&starts),
                  lc_of_value(lc_integer(width * lc_split(&target->shape, 0, 1).dim[2]))) &&
         lc_apply(table, LC_ADD, lc_of(table), lc_of_value(lc_integer(address_of(target))));
}

bool lc_pointers_new(lc_pointers *pointers, lc_device *device, lc_space space,
                     const lc_array *targets, int64_t count, bool separate) {
  *pointers = (lc_pointers){.separate = separate, .dtype = count > 0 ? targets->dtype : LC_FLOAT64};
  pointers->targets = lc_new(lc_error_of(device), (size_t)count, sizeof *targets);
  if (!pointers->targets) return false;
  for (int64_t i = 0; i < count; i++) {
    if (!check_target(pointers, &targets[i], device)) return false;
    lc_array_share(&pointers->targets[pointers->target_count++], &targets[i]);
    targets[i].buffer->address_keepers++;
    pointers->readonly |= targets[i].readonly;
  }
  int64_t rows = separate        ? count
                 : targets->rows ? targets->rows->index.rows
                                 : targets->shape.dim[0];
  /* The addresses never change, so even in a recording they are written now. */
  struct lc_graph *recording = device->context->recording;
  if (recording && !lc_perform_pending(device)) return false;
  device->context->recording = NULL;
  bool ok = lc_array_new_in(&pointers->table, device, space, LC_UINT64, lc_vector(rows)) &&
            write_table(pointers);
  device->context->recording = recording;
  return ok;
}

void lc_pointers_close(lc_pointers *pointers) {
  for (int64_t i = 0; i < pointers->target_count; i++) {
    pointers->targets[i].buffer->address_keepers--;
    lc_array_close(&pointers->targets[i]);
  }
  free(pointers->targets);
  lc_array_close(&pointers->table);
  *pointers = (lc_pointers){0};
}

bool lc_pointers_check_targets(const lc_pointers *pointers) {
  for (int64_t i = 0; i < pointers->target_count; i++)
    if (!lc_is_live(&pointers->targets[i]))
      return lc_fail(lc_errors(&pointers->table),
                     "the pointer table refers to an array that was freed");
  return true;
}

static int64_t length_of(const lc_array *row) { return row->shape.dim[0]; }

/* A new jagged array with the table's row lengths. */
static bool new_rows(lc_array *out, const lc_pointers *pointers) {
  const lc_array *target = pointers->targets;
  if (!pointers->separate && target->rows) return lc_array_like(out, target, pointers->dtype);
  lc_device *device = lc_device_of(&pointers->table);
  int64_t size = 0;
  for (int64_t i = 0; i < pointers->target_count; i++) size += lc_size(&target[i].shape);
  lc_array lengths = {0};
  bool ok = lc_array_new(out, device, pointers->dtype, lc_vector(size)) &&
            lc_array_like(&lengths, &pointers->table, LC_INT64) &&
            (pointers->separate ? write_each(&lengths, pointers, length_of)
                                : lc_fill_steps(&lengths, target->shape.dim[1], 0)) &&
            lc_attach_lengths(out, &lengths);
  lc_array_close(&lengths);
  return ok;
}

bool lc_pointers_follow(lc_array *out, const lc_pointers *pointers) {
  lc_device *device = lc_device_of(&pointers->table);
  if (!lc_check_not_recording(device->context, "wait") || !lc_pointers_check_targets(pointers) ||
      !new_rows(out, pointers))
    return false;
  lc_operand operands[] = {lc_as_target(out), lc_as_source(&pointers->table)};
  lc_command command = {LC_FOLLOW_POINTERS,
                        2,
                        operands,
                        lc_vector(lc_split(&out->shape, 0, 1).dim[2]),
                        .index = out->rows->index,
                        .rows = out->rows};
  return lc_size(&out->shape) == 0 || lc_enqueue(device, &command);
}
