/* Commands that go through indices, masks or pointers. */
#include <string.h>

#include "cpu/cpu.h"

static void add_run(char *to, const char *from, lc_dtype dtype, int64_t count) {
  for (int64_t k = 0; k < count; k++) {
    if (lc_is_float(dtype))
      lc_store_float(to, dtype, k, lc_load_float(to, dtype, k) + lc_load_float(from, dtype, k));
    else
      lc_store_integer(
          to, dtype, k,
          (int64_t)(LC_U(lc_load_integer(to, dtype, k)) + LC_U(lc_load_integer(from, dtype, k))));
  }
}

void lc_cpu_pick(const lc_command *command) {
  bool takes = command->kind == LC_TAKE;
  const lc_operand *table = &command->operands[takes], *picked = &command->operands[!takes],
                   *indices = &command->operands[2];
  int64_t run = command->shape.dim[1], bound = command->as.pick.bound;
  lc_fault *fault = command->as.pick.fault;
  for (int64_t i = 0; i < command->shape.dim[0]; i++) {
    int64_t index = lc_load_integer(indices->data, indices->dtype, i);
    if (index < 1 || index > bound) {
      if (!fault->command) *fault = (lc_fault){command->kind, index, bound};
    } else if (run > 0) {
      char *entry = lc_element(table, (index - 1) * table->stride[0]),
           *other = lc_element(picked, i * run);
      if (command->as.pick.add) add_run(entry, other, table->dtype, run);
      else
        memcpy(takes ? other : entry, takes ? entry : other,
               (size_t)(run * lc_width(table->dtype)));
    }
  }
}

void lc_cpu_nonzero(const lc_command *command) {
  int64_t *out = (int64_t *)command->operands[0].data;
  const bool *mask = (const bool *)command->operands[1].data;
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
