/* The softmax of jagged rows. */
#include "cpu/cpu.h"

static void weigh_rows(const void *argument, lc_worker *worker, int64_t first, int64_t last) {
  const lc_command *command = argument;
  const lc_operand *out = &command->operands[0], *in = &command->operands[1];
  lc_dtype dtype = in->dtype;
  for (int64_t row = first; row < last; row++) {
    int64_t start = command->index.offsets[row], end = command->index.offsets[row + 1];
    double top = -INFINITY, sum = 0;
    /* GCC 12 for Arm crashes on this loop with fmax. */
    for (int64_t i = start; i < end; i++) {
      double value = lc_load_float(in->data, dtype, i);
      top = value > top ? value : top;
    }
    for (int64_t i = start; i < end; i++) {
      double weight = exp(lc_load_float(in->data, dtype, i) - top);
      lc_store_float(out->data, dtype, i, weight);
      sum += weight;
    }
    for (int64_t i = start; i < end; i++)
      lc_store_float(out->data, dtype, i, lc_load_float(out->data, dtype, i) / sum);
  }
}

void lc_cpu_softmax_rows(lc_thread_pool *pool, const lc_command *command) {
  lc_run_in_parallel(pool, weigh_rows, command, command->index.rows,
                     10 * lc_mean_length(&command->index));
}
