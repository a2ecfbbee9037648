/* Row words: making them from offsets or from a mask, and keeping what a mask marks. */
#include <string.h>

#include "cpu/cpu.h"

void lc_cpu_plan_rows(lc_thread_pool *pool, const lc_command *command) {
  const lc_row_index *index = &command->index;
  lc_row_word *words = (lc_row_word *)command->operands[0].data;
  int64_t *ranked = command->count > 1 ? (int64_t *)command->operands[1].data : NULL;
  for (int64_t row = 0, rank = 0, begun = 0; row < index->rows; row++) {
    int64_t last = index->offsets[row + 1] - 1;
    if (last < index->offsets[row]) continue;
    while (begun <= last >> 6) words[begun++] = (lc_row_word){0, rank};
    words[last >> 6].ends |= (uint64_t)1 << (last & 63);
    if (ranked) ranked[rank] = row;
    rank++;
  }
}

void lc_cpu_index_mask(lc_thread_pool *pool, const lc_command *command) {
  lc_row_word *words = (lc_row_word *)command->operands[0].data;
  const uint8_t *mask = (const uint8_t *)command->operands[1].data;
  for (int64_t first = 0, size = command->shape.dim[0], before = 0; first <= size; first += 64) {
    uint64_t ends = 0;
    /* Unset memory may hold any byte, which must not mark a place past the end. */
    for (int k = 0; k < lc_min(64, size - first); k++)
      ends |= (uint64_t)(mask[first + k] != 0) << k;
    *words++ = (lc_row_word){ends, before};
    before += lc_popcount(ends);
  }
}

void lc_cpu_compact(lc_thread_pool *pool, const lc_command *command) {
  const lc_operand *out = &command->operands[0];
  const lc_row_word *words = (const lc_row_word *)command->operands[1].data;
  size_t width = (size_t)lc_width(out->dtype);
  for (int64_t first = 0, kept = 0; first < command->shape.dim[0]; first += 64) {
    for (uint64_t left = words++->ends; left; left &= left - 1) {
      int64_t at = first + __builtin_ctzll(left);
      if (command->count == 2) ((int64_t *)out->data)[kept++] = at + 1;
      else memcpy(lc_element(out, kept++), lc_element(&command->operands[2], at), width);
    }
  }
}

void lc_cpu_count_before(lc_thread_pool *pool, const lc_command *command) {
  const lc_operand *operands = command->operands;
  for (int64_t i = 0; i < command->shape.dim[0]; i++)
    ((int64_t *)operands[0].data)[i] = lc_ends_before((const lc_row_word *)operands[1].data,
                                                      ((const int64_t *)operands[2].data)[i]);
}
