#include "cpu/interpreter/scan_lines.h"

#include "cpu/interpreter/tile.h"

LC_WITHIN_LOOPS void add(lc_fold_kind kind, lc_accumulator *total, void *out, const void *in,
                         int64_t at) {
  if (kind == LC_SUM_SINGLE) {
    ((float *)out)[at] = (float)(total->value.f += ((const float *)in)[at]);
    return;
  }
  *total = lc_fold_combine(kind, *total, (lc_accumulator){((const lc_scalar *)in)[at]});
  ((lc_scalar *)out)[at] = lc_fold_value(kind, *total);
}

/* A line by itself has its total in a register. */
LC_WITHIN_LOOPS void scan(lc_fold_kind kind, lc_accumulator *totals, void *out, const void *in,
                          int64_t first, int64_t end, int64_t width, bool begins) {
  for (int64_t i = 0; begins && i < width; i++) totals[i] = lc_fold_identity(kind);
  if (width == 1) {
    lc_accumulator total = *totals;
    for (int64_t at = first; at < end; at++) add(kind, &total, out, in, at);
    *totals = total;
    return;
  }
  for (int64_t row = first; row < end; row += width)
    for (int64_t i = 0; i < width; i++) add(kind, &totals[i], out, in, row + i);
}

void lc_scan_tile(lc_machine *machine, const lc_step *step, const lc_tile *tile, int64_t length,
                  int64_t width, bool begins) {
  const void *in = lc_fetch(machine, step, 0, step->dtype, tile->count);
  char *out = lc_slot(machine, step->slot);
  lc_accumulator *totals = (lc_accumulator *)lc_slot(machine, step->in[LC_TOTAL_AT]);
  for (int64_t first = 0, end; first < tile->count; first = end) {
    end = first + length * width;
    switch (step->op) {
    case LC_SUM_SINGLE: scan(LC_SUM_SINGLE, totals, out, in, first, end, width, begins); break;
    case LC_SUM_DOUBLE: scan(LC_SUM_DOUBLE, totals, out, in, first, end, width, begins); break;
    default: scan(LC_SUM_INTEGER, totals, out, in, first, end, width, begins);
    }
  }
  machine->is_input[step->slot] = false;
  machine->values[step->slot] = out;
}
