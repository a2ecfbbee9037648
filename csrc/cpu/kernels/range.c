#include "cpu/cpu.h"

void lc_cpu_range(lc_thread_pool *pool, const lc_command *command) {
  const lc_operand *out = &command->operands[0];
  int64_t size = command->shape.dim[0];
  for (int64_t i = 0; i < size; i++)
    lc_store_range(&command->as.range, size, out->data, out->dtype, i);
}
