/* Commands that go through indices or pointers. */
#include <string.h>

#include "cpu/cpu.h"
#include "shared/sort_key.h"

static void merge_one(char *to, const char *from, lc_dtype dtype, lc_merge merge) {
  if (merge != LC_ADD_TO) {
    if (merge == LC_REPLACE || lc_displaces(from, to, dtype, merge == LC_KEEP_LEAST))
      memcpy(to, from, (size_t)lc_width(dtype));
  } else if (lc_is_float(dtype)) {
    lc_store_float(to, dtype, 0, lc_load_float(to, dtype, 0) + lc_load_float(from, dtype, 0));
  } else {
    lc_store_integer(
        to, dtype, 0,
        (int64_t)(LC_U(lc_load_integer(to, dtype, 0)) + LC_U(lc_load_integer(from, dtype, 0))));
  }
}

/* Moves one entry of the table, a run along its last dimension at a time. */
static void move_entry(const lc_command *command, char *entry, char *other) {
  const lc_shape *shape = &command->shape;
  const lc_operand *table = &command->operands[command->kind == LC_TAKE];
  lc_dtype dtype = table->dtype;
  int last = shape->ndim - 1;
  int64_t length = shape->dim[last], step = table->stride[last], width = lc_width(dtype),
          spacing = command->as.pick.repeats ? 0 : width;
  for (int64_t run = 0; run * length < lc_size(shape); run++, other += length * spacing) {
    char *first = entry;
    for (int64_t d = last - 1, rest = run; d >= 0; rest /= shape->dim[d--])
      first += rest % shape->dim[d] * table->stride[d] * width;
    if (command->kind == LC_TAKE) lc_convert(other, dtype, 1, first, dtype, step, length);
    else if (command->as.pick.merge == LC_ADD_TO && step == 1 && spacing)
      lc_cpu_apply(LC_ADD, dtype, first, (const void *[]){first, other, other}, 0, length);
    else
      for (int64_t k = 0; k < length; k++)
        merge_one(first + k * step * width, other + k * spacing, dtype, command->as.pick.merge);
  }
}

/* As bincount and histogram do. Returns false for other dtypes. */
static bool add_values(const lc_command *command, const lc_index_check *check, int64_t first,
                       int64_t end) {
  const lc_operand *table = command->operands, *added = table + 1, *indices = table + 2;
  int64_t pitch = command->as.pick.pitch, spacing = !command->as.pick.repeats;
  if (indices->dtype != LC_INT32 && indices->dtype != LC_INT64) return false;
#define ADD_VALUES(T) \
  for (int64_t i = first; i < end; i++) { \
    int64_t index = indices->dtype == LC_INT32 ? ((const int32_t *)indices->data)[i] \
                                               : ((const int64_t *)indices->data)[i]; \
    if (lc_check_index(check, index)) \
      ((T *)table->data)[(index - 1) * pitch] += ((const T *)added->data)[i * spacing]; \
  }
  switch (table->dtype) {
  case LC_FLOAT32: ADD_VALUES(float) return true;
  case LC_FLOAT64: ADD_VALUES(double) return true;
  case LC_INT64: ADD_VALUES(uint64_t) return true;
  default: return false;
  }
}

static void pick(const void *argument, lc_worker *worker, int64_t first, int64_t end) {
  const lc_command *command = argument;
  lc_index_check check = command->as.pick.check;
  check.fault = lc_own_fault(worker, check.fault);
  bool takes = command->kind == LC_TAKE;
  const lc_operand *table = &command->operands[takes], *picked = &command->operands[!takes],
                   *indices = &command->operands[2];
  int64_t size = lc_size(&command->shape), bytes = size * lc_width(table->dtype),
          pitch = command->as.pick.pitch * lc_width(table->dtype);
  bool packed = command->shape.ndim == 1 && (size == 1 || table->stride[0] == 1) &&
                command->as.pick.merge == LC_REPLACE && !command->as.pick.repeats;
  if (size == 1 && command->as.pick.merge == LC_ADD_TO && add_values(command, &check, first, end))
    return;
  for (int64_t i = first; i < end; i++) {
    int64_t index = lc_load_integer(indices->data, indices->dtype, i);
    if (!lc_check_index(&check, index) || size == 0) continue;
    char *entry = table->data + (index - 1) * pitch,
         *other = picked->data + (command->as.pick.repeats ? 0 : i * bytes);
    if (packed) memcpy(takes ? other : entry, takes ? entry : other, (size_t)bytes);
    else if (size == 1 && !takes) merge_one(entry, other, table->dtype, command->as.pick.merge);
    else move_entry(command, entry, other);
  }
}

/* Puts may meet in one place, so they are never worth sharing. */
void lc_cpu_pick(lc_thread_pool *pool, const lc_command *command) {
  lc_run_in_parallel(pool, pick, command, command->as.pick.count,
                     command->kind == LC_TAKE ? 5 + (double)lc_size(&command->shape) : 0);
}

void lc_cpu_follow_pointers(lc_thread_pool *pool, const lc_command *command) {
  const lc_operand *out = &command->operands[0];
  const char *const *table = (const char *const *)command->operands[1].data;
  const int64_t *offsets = command->index.offsets, inner = command->shape.dim[0];
  for (int64_t row = 0; row < command->index.rows; row++) {
    size_t bytes = (size_t)((offsets[row + 1] - offsets[row]) * inner * lc_width(out->dtype));
    if (bytes > 0) memcpy(lc_element(out, offsets[row] * inner), table[row], bytes);
  }
}
