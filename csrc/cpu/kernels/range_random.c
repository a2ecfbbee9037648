#include <string.h>

#include "cpu/cpu.h"

void lc_cpu_range(lc_thread_pool *pool, const lc_command *command) {
  const lc_operand *out = &command->operands[0];
  int64_t size = command->shape.dim[0];
  for (int64_t i = 0; i < size; i++)
    lc_store_range(&command->as.range, size, out->data, out->dtype, i);
}

/* Each item is an integer, or a block of floats. */
static void draw_numbers(const void *argument, lc_worker *worker, int64_t first, int64_t end) {
  const lc_command *command = argument;
  const lc_operand *out = &command->operands[0];
  uint64_t seed = command->as.random.seed, draw = command->as.random.draw;
  if (command->count > 1) {
    const uint64_t *state = (const uint64_t *)command->operands[1].data;
    seed += state[0];
    draw += state[1];
  }
  int64_t bytes = command->shape.dim[0] * lc_width(out->dtype), step = sizeof(lc_random_block);
  for (int64_t i = first; i < end; i++) {
    lc_random_block bits = lc_philox(seed, draw, (uint64_t)i);
    if (out->dtype == LC_INT64) {
      ((uint64_t *)out->data)[i] =
          command->as.random.low + lc_random_integer(bits, command->as.random.span);
      continue;
    }
    lc_random_block numbers = (out->dtype == LC_FLOAT32 ? lc_random_singles : lc_random_doubles)(
        bits, command->as.random.normal);
    memcpy(out->data + i * step, &numbers, (size_t)lc_min(step, bytes - i * step));
  }
}

void lc_cpu_random(lc_thread_pool *pool, const lc_command *command) {
  lc_dtype dtype = command->operands[0].dtype;
  int64_t together = dtype == LC_INT64 ? 1 : (int64_t)sizeof(lc_random_block) / lc_width(dtype);
  lc_run_in_parallel(pool, draw_numbers, command, lc_ceil_div(command->shape.dim[0], together), 20);
}
