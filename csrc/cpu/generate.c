#include <string.h>

#include "cpu/cpu.h"

void lc_cpu_range(const lc_command *command) {
  const lc_operand *out = &command->operands[0];
  int64_t size = command->shape.dim[0];
  for (int64_t i = 0; i < size; i++)
    lc_store_range(&command->as.range, size, out->data, out->dtype, i);
}

void lc_cpu_random(const lc_command *command) {
  const lc_operand *out = &command->operands[0];
  uint64_t seed = command->as.random.seed, draw = command->as.random.draw;
  if (command->count > 1) {
    const uint64_t *state = (const uint64_t *)command->operands[1].data;
    seed += state[0];
    draw += state[1];
  }
  if (out->dtype == LC_INT64) {
    for (int64_t i = 0; i < command->shape.dim[0]; i++)
      ((uint64_t *)out->data)[i] =
          command->as.random.low +
          lc_random_integer(lc_philox(seed, draw, (uint64_t)i), command->as.random.span);
    return;
  }
  int64_t bytes = command->shape.dim[0] * lc_width(out->dtype), step = sizeof(lc_random_block);
  for (int64_t at = 0; at < bytes; at += step) {
    lc_random_block bits = lc_philox(seed, draw, (uint64_t)(at / step));
    lc_random_block numbers = (out->dtype == LC_FLOAT32 ? lc_random_singles : lc_random_doubles)(
        bits, command->as.random.normal);
    memcpy(out->data + at, &numbers, (size_t)lc_min(step, bytes - at));
  }
}
