/* Running sums and products. */
#include "cpu/cpu.h"

/* A float sum starts afresh in each chunk, which rounds less. A product would overflow sooner. */
LC_INLINE void scan_chunk(lc_fold_kind kind, lc_scalar *wide, int64_t count,
                          lc_accumulator before) {
  bool restarts = kind == LC_SUM_FLOAT;
  lc_accumulator total = restarts ? lc_fold_identity(kind) : before;
  for (int64_t k = 0; k < count; k++) {
    total = lc_fold_combine(kind, total, (lc_accumulator){wide[k]});
    wide[k] = (restarts ? lc_fold_combine(kind, before, total) : total).value;
  }
}

static void scan_row(const lc_command *command, int64_t start, int64_t end) {
  const lc_operand *out = &command->operands[0], *in = &command->operands[1];
  lc_accumulator before = lc_fold_identity(command->as.fold.kind);
  for (; start < end; start += LC_CHUNK) {
    int64_t count = lc_min(LC_CHUNK, end - start);
    lc_scalar wide[LC_CHUNK];
    lc_convert(wide, lc_wide_dtype(in->dtype), 1, lc_element(in, start), in->dtype, 1, count);
    switch (command->as.fold.kind) {
    case LC_SUM_FLOAT: scan_chunk(LC_SUM_FLOAT, wide, count, before); break;
    case LC_PROD_FLOAT: scan_chunk(LC_PROD_FLOAT, wide, count, before); break;
    case LC_SUM_INTEGER: scan_chunk(LC_SUM_INTEGER, wide, count, before); break;
    default: scan_chunk(LC_PROD_INTEGER, wide, count, before); break;
    }
    before.value = wide[count - 1];
    lc_convert(lc_element(out, start), out->dtype, 1, wide, lc_wide_dtype(out->dtype), 1, count);
  }
}

static void scan_rows(const void *argument, lc_worker *worker, int64_t first, int64_t end) {
  const lc_command *command = argument;
  for (int64_t row = first; row < end; row++)
    scan_row(command, lc_row_start(&command->index, row), lc_row_start(&command->index, row + 1));
}

void lc_cpu_scan_rows(lc_crew *crew, const lc_command *command) {
  lc_share(crew, scan_rows, command, command->index.rows, 20 + lc_mean_length(&command->index));
}
