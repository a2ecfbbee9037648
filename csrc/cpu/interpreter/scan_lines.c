#include "cpu/interpreter/scan_lines.h"

#include "cpu/interpreter/tile.h"

LC_WITHIN_LOOPS void add(lc_fold_kind kind, lc_accumulator before, lc_accumulator *total, void *out,
                         const void *in, int64_t at) {
  if (kind == LC_SUM_SINGLE) {
    ((float *)out)[at] = (float)(before.value.f + (total->value.f += ((const float *)in)[at]));
    return;
  }
  *total = lc_fold_combine(kind, *total, (lc_accumulator){((const lc_scalar *)in)[at]});
  ((lc_scalar *)out)[at] = lc_fold_value(kind, lc_fold_combine(kind, before, *total));
}

/* Only a line by itself can be longer than a chunk. Each of those starts afresh, which rounds less.
 */
LC_WITHIN_LOOPS void scan(lc_fold_kind kind, lc_accumulator *totals, void *out, const void *in,
                          int64_t first, int64_t end, int64_t width, bool begins) {
  lc_accumulator before = lc_fold_identity(kind), none = before;
  for (int64_t i = 0; begins && i < width; i++) totals[i] = none;
  for (int64_t row = first; width > 1 && row < end; row += width)
    for (int64_t i = 0; i < width; i++) add(kind, none, &totals[i], out, in, row + i);
  for (int64_t start = first; width == 1 && start < end; start += LC_CHUNK) {
    lc_accumulator total = start == first ? *totals : none;
    for (int64_t at = start; at < lc_min(start + LC_CHUNK, end); at++)
      add(kind, before, &total, out, in, at);
    *totals = before = lc_fold_combine(kind, before, total);
  }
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
