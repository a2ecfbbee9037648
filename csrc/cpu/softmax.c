/* The softmax of jagged rows. */
#include "cpu/cpu.h"

void lc_cpu_softmax_rows(const lc_command *command) {
  const lc_operand *out = &command->operands[0], *in = &command->operands[1];
  lc_dtype dtype = in->dtype;
  for (int64_t row = 0; row < command->index.rows; row++) {
    int64_t start = command->index.offsets[row], end = command->index.offsets[row + 1];
    double top = -INFINITY, sum = 0;
    for (int64_t i = start; i < end; i++) top = fmax(top, lc_load_float(in->data, dtype, i));
    for (int64_t i = start; i < end; i++) {
      double weight = exp(lc_load_float(in->data, dtype, i) - top);
      lc_store_float(out->data, dtype, i, weight);
      sum += weight;
    }
    for (int64_t i = start; i < end; i++)
      lc_store_float(out->data, dtype, i, lc_load_float(out->data, dtype, i) / sum);
  }
}
