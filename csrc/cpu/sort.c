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
    for (int64_t k = 0; k < count; k++) {
      if (command->as.sort.indices) ((int64_t *)out->data)[start + k] = entries[k].place + 1;
      else
        memcpy(lc_element(out, start + k), lc_element(in, start + entries[k].place),
               (size_t)lc_width(in->dtype));
    }
  }
}
