/* Reductions and running sums. Long runs are folded by halves, so that rounding errors do not
   pile up. */
#include "cpu/cpu.h"

#define COLUMNS 32

/* `width` neighbouring columns, whose rows are `pitch` elements apart. */
typedef struct {
  const lc_operand *in;
  int64_t start, pitch, width;
} block;

static void widen(lc_scalar *wide, const lc_operand *in, int64_t start, int64_t stride,
                  int64_t count) {
  lc_convert(wide, lc_wide_dtype(in->dtype), 1, lc_element(in, start), in->dtype, stride, count);
}

LC_INLINE lc_accumulator fold_as(lc_fold_kind kind, const lc_fold *fold, const lc_scalar *values,
                                 int64_t first, int64_t count) {
  lc_accumulator total = lc_fold_identity(kind);
  for (int64_t k = 0; k < count; k++)
    total = lc_fold_combine(kind, total, lc_fold_lift(kind, fold, values[k], first + k));
  return total;
}

static lc_accumulator fold_chunk(const lc_fold *fold, const lc_scalar *values, int64_t first,
                                 int64_t count) {
#define FOLD_AS(kind, ...) \
  case kind: return fold_as(kind, fold, values, first, count);
  switch (fold->kind) { LC_FOLD_KINDS(FOLD_AS) }
  __builtin_unreachable();
}

/* Folds rows `first` to `first + count` of each column. */
static void fold_block(const lc_fold *fold, const block *values, int64_t first, int64_t count,
                       lc_accumulator *totals) {
  if (count <= LC_CHUNK) {
    for (int64_t column = 0; column < values->width; column++) {
      lc_scalar wide[LC_CHUNK];
      widen(wide, values->in, values->start + first * values->pitch + column, values->pitch, count);
      totals[column] = fold_chunk(fold, wide, first, count);
    }
    return;
  }
  lc_accumulator later[COLUMNS];
  fold_block(fold, values, first, count / 2, totals);
  fold_block(fold, values, first + count / 2, count - count / 2, later);
  for (int64_t column = 0; column < values->width; column++)
    totals[column] = lc_fold_combine(fold->kind, totals[column], later[column]);
}

static void fold_into(const lc_command *command, block values, int64_t count, int64_t place) {
  const lc_fold *fold = &command->as.fold;
  lc_accumulator totals[COLUMNS];
  fold_block(fold, &values, 0, count, totals);
  for (int64_t column = 0; column < values.width; column++)
    lc_fold_store(fold->kind, fold, totals[column], 0, count, command->operands[0].data,
                  place + column);
}

void lc_cpu_fold(const lc_command *command) {
  int64_t count = command->shape.dim[1], inner = command->shape.dim[2];
  for (int64_t outer = 0; outer < command->shape.dim[0]; outer++) {
    for (int64_t column = 0; column < inner; column += COLUMNS) {
      block values = {&command->operands[1], outer * count * inner + column, inner,
                      lc_min(COLUMNS, inner - column)};
      fold_into(command, values, count, outer * inner + column);
    }
  }
}

void lc_cpu_fold_rows(const lc_command *command) {
  const int64_t *offsets = command->index.offsets;
  for (int64_t row = 0; row < command->index.rows; row++)
    if (offsets[row + 1] > offsets[row])
      fold_into(command, (block){&command->operands[1], offsets[row], 1, 1},
                offsets[row + 1] - offsets[row], row);
}

/* Each chunk is summed from zero and then added to what came before. */
static void scan_row(const lc_command *command, int64_t start, int64_t end) {
  const lc_operand *out = &command->operands[0];
  bool real = lc_is_float(out->dtype);
  lc_scalar before = {0};
  for (; start < end; start += LC_CHUNK) {
    int64_t count = lc_min(LC_CHUNK, end - start);
    lc_scalar wide[LC_CHUNK], sum = {0};
    widen(wide, &command->operands[1], start, 1, count);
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
