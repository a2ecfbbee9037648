#include <stdlib.h>
#include <string.h>

#include "cpu/cpu.h"
#include "shared/sort_key.h"

typedef struct {
  uint64_t key;
  int64_t place;
} entry;

/* Places break ties, which makes qsort stable. */
static int compare(const void *left, const void *right) {
  const entry *a = left, *b = right;
  if (a->key != b->key) return a->key < b->key ? -1 : 1;
  return (a->place > b->place) - (a->place < b->place);
}

size_t lc_cpu_sort_scratch(const lc_command *command) {
  const lc_row_index *index = &command->index;
  return (size_t)(index->offsets ? index->size : index->length) * sizeof(entry);
}

void lc_cpu_sort_rows(const lc_command *command) {
  const lc_operand *out = &command->operands[0], *in = &command->operands[1];
  entry *entries = command->scratch;
  for (int64_t row = 0; row < command->index.rows; row++) {
    int64_t start = lc_row_start(&command->index, row),
            count = lc_row_start(&command->index, row + 1) - start;
    for (int64_t k = 0; k < count; k++)
      entries[k] =
          (entry){lc_sort_key(in->data, in->dtype, start + k, command->as.sort.descending), k};
    qsort(entries, (size_t)count, sizeof *entries, compare);
    int64_t limit = command->as.sort.limit;
    for (int64_t k = 0; k < (limit ? limit : count); k++) {
      if (command->as.sort.indices)
        ((int64_t *)out->data)[(limit ? row * limit : start) + k] = entries[k].place + 1;
      else
        memcpy(lc_element(out, start + k), lc_element(in, start + entries[k].place),
               (size_t)lc_width(in->dtype));
    }
  }
}

void lc_cpu_search(const lc_command *command) {
  const lc_operand *sorted = &command->operands[1], *values = &command->operands[2];
  for (int64_t i = 0; i < command->shape.dim[0]; i++) {
    uint64_t key = lc_sort_key(values->data, values->dtype, i, false);
    int64_t low = 0, high = command->shape.dim[1];
    while (low < high) {
      int64_t middle = low + (high - low) / 2;
      uint64_t other = lc_sort_key(sorted->data, sorted->dtype, middle, false);
      if (other < key || (other == key && command->as.after_equals)) low = middle + 1;
      else high = middle;
    }
    ((int64_t *)command->operands[0].data)[i] = low + 1;
  }
}
