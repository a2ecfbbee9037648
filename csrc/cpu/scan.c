/* Running sums. */
#include "cpu/cpu.h"

/* Each chunk is summed from zero and then added to what came before. */
static void scan_row(const lc_command *command, int64_t start, int64_t end) {
  const lc_operand *out = &command->operands[0], *in = &command->operands[1];
  bool real = lc_is_float(out->dtype);
  lc_scalar before = {0};
  for (; start < end; start += LC_CHUNK) {
    int64_t count = lc_min(LC_CHUNK, end - start);
    lc_scalar wide[LC_CHUNK], sum = {0};
    lc_convert(wide, lc_wide_dtype(in->dtype), 1, lc_element(in, start), in->dtype, 1, count);
    for (int64_t k = 0; k < count; k++) {
      if (real) wide[k].f = before.f + (sum.f += wide[k].f);
      else wide[k].u = before.u + (sum.u += wide[k].u);
    }
    before = wide[count - 1];
    lc_convert(lc_element(out, start), out->dtype, 1, wide, lc_wide_dtype(out->dtype), 1, count);
  }
}

void lc_cpu_scan_rows(const lc_command *command) {
  const lc_row_index *index = &command->index;
  for (int64_t row = 0; row < index->rows; row++)
    scan_row(command, lc_row_start(index, row), lc_row_start(index, row + 1));
}
