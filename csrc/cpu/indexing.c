/* Commands that go through indices, masks or pointers. */
#include <string.h>

#include "cpu/cpu.h"

static void add_run(char *to, int64_t step, const char *from, lc_dtype dtype, int64_t count) {
  for (int64_t k = 0; k < count; k++) {
    if (lc_is_float(dtype))
      lc_store_float(to, dtype, k * step,
                     lc_load_float(to, dtype, k * step) + lc_load_float(from, dtype, k));
    else
      lc_store_integer(to, dtype, k * step,
                       (int64_t)(LC_U(lc_load_integer(to, dtype, k * step)) +
                                 LC_U(lc_load_integer(from, dtype, k))));
  }
}

/* Moves one entry of the table, a run along its last dimension at a time. */
static void move_entry(const lc_command *command, char *entry, char *other) {
  const lc_shape *shape = &command->shape;
  const lc_operand *table = &command->operands[command->kind == LC_TAKE];
  lc_dtype dtype = table->dtype;
  int last = shape->ndim - 1;
  int64_t length = shape->dim[last], step = table->stride[last], width = lc_width(dtype);
  for (int64_t run = 0; run * length < lc_size(shape); run++, other += length * width) {
    char *first = entry;
    for (int64_t d = last - 1, rest = run; d >= 0; rest /= shape->dim[d--])
      first += rest % shape->dim[d] * table->stride[d] * width;
    if (command->as.pick.add) add_run(first, step, other, dtype, length);
    else if (command->kind == LC_TAKE) lc_convert(other, dtype, 1, first, dtype, step, length);
    else lc_convert(first, dtype, step, other, dtype, 1, length);
  }
}

void lc_cpu_pick(const lc_command *command) {
  bool takes = command->kind == LC_TAKE;
  const lc_operand *table = &command->operands[takes], *picked = &command->operands[!takes],
                   *indices = &command->operands[2];
  int64_t size = lc_size(&command->shape), bytes = size * lc_width(table->dtype),
          pitch = command->as.pick.pitch * lc_width(table->dtype);
  bool packed = command->shape.ndim == 1 && (size == 1 || table->stride[0] == 1);
  for (int64_t i = 0; i < command->as.pick.count; i++) {
    int64_t index = lc_load_integer(indices->data, indices->dtype, i);
    if (!lc_check_index(&command->as.pick.check, index) || size == 0) continue;
    char *entry = table->data + (index - 1) * pitch, *other = picked->data + i * bytes;
    if (!packed) move_entry(command, entry, other);
    else if (command->as.pick.add) add_run(entry, 1, other, table->dtype, size);
    else memcpy(takes ? other : entry, takes ? entry : other, (size_t)bytes);
  }
}

void lc_cpu_nonzero(const lc_command *command) {
  int64_t *out = (int64_t *)command->operands[0].data;
  const uint8_t *mask = (const uint8_t *)command->operands[1].data;
  for (int64_t i = 0; i < command->shape.dim[0]; i++)
    if (mask[i]) *out++ = i + command->as.origin;
}

void lc_cpu_follow_pointers(const lc_command *command) {
  const lc_operand *out = &command->operands[0];
  const char *const *table = (const char *const *)command->operands[1].data;
  const int64_t *offsets = command->index.offsets;
  for (int64_t row = 0; row < command->index.rows; row++) {
    size_t bytes = (size_t)((offsets[row + 1] - offsets[row]) * lc_width(out->dtype));
    if (bytes > 0) memcpy(lc_element(out, offsets[row]), table[row], bytes);
  }
}

void lc_cpu_plan_rows(const lc_command *command) {
  lc_row_word *words = (lc_row_word *)command->operands[0].data;
  for (int64_t word = 0; word * 64 < command->index.size; word++)
    words[word] = lc_plan_word(&command->index, command->shape.dim[0], word);
}
