/* Running sums and products. */
#include "cpu/cpu.h"

/* Each chunk starts afresh, which rounds less. Returns the total at its end. */
LC_WITHIN_LOOPS lc_accumulator scan_chunk(lc_fold_kind kind, const lc_fold *fold, lc_scalar *wide,
                                          int64_t count, lc_accumulator before) {
  lc_accumulator total = lc_fold_identity(kind);
  for (int64_t k = 0; k < count; k++) {
    total = lc_fold_combine(kind, total, lc_fold_lift(kind, fold, wide[k], 0));
    wide[k] = lc_fold_value(kind, lc_fold_combine(kind, before, total));
  }
  return lc_fold_combine(kind, before, total);
}

static void scan_row(const lc_command *command, int64_t start, int64_t end) {
  const lc_operand *out = &command->operands[0], *in = &command->operands[1];
  lc_accumulator before = lc_fold_identity(command->as.fold.kind);
  for (; start < end; start += LC_CHUNK) {
    int64_t count = lc_min(LC_CHUNK, end - start);
    lc_scalar wide[LC_CHUNK];
    lc_convert(wide, lc_wide_dtype(in->dtype), 1, lc_element(in, start), in->dtype, 1, count);
#define SCAN(kind, ...) \
  case kind: before = scan_chunk(kind, &command->as.fold, wide, count, before); break;
    switch (command->as.fold.kind) { LC_FOLD_KINDS(SCAN) }
    lc_convert(lc_element(out, start), out->dtype, 1, wide, lc_wide_dtype(out->dtype), 1, count);
  }
}

static void scan_rows(const void *argument, lc_worker *worker, int64_t first, int64_t end) {
  const lc_command *command = argument;
  for (int64_t row = first; row < end; row++)
    scan_row(command, lc_row_start(&command->index, row), lc_row_start(&command->index, row + 1));
}

void lc_cpu_scan_rows(lc_thread_pool *pool, const lc_command *command) {
  lc_run_in_parallel(pool, scan_rows, command, command->index.rows,
                     20 + lc_mean_length(&command->index));
}
