/* Binary search. The values of a batch halve their ranges in step and with no branch, so that their
   loads overlap. They start from the range that the least and the greatest of them span, which is
   short where they are nearly in order. */
#include "cpu/cpu.h"
#include "shared/sort_key.h"

#define BATCH 64

LC_WITHIN_LOOPS uint64_t key_at(const char *values, int64_t at, lc_key_rule rule, int width) {
  LC_BY_WIDTH(width, T bits = ((const T *)values)[at]; return (T)LC_KEY(T, bits, rule))
}

/* Adds to each place how many of the `length` elements from there come before its key. */
LC_WITHIN_LOOPS void advance(int64_t *restrict places, const uint64_t *keys, int64_t count,
                             int64_t length, const lc_command *command, int width) {
  const lc_operand sorted = command->operands[1];
  lc_key_rule rule = lc_key_rule_for(sorted.dtype, false);
  bool after_equals = command->as.after_equals;
  for (; length > 0; length /= 2) {
    for (int64_t i = 0; i < count; i++) {
      uint64_t other =
          key_at(sorted.data, (places[i] + (length - 1) / 2) * sorted.stride[0], rule, width);
      places[i] += (length + 1) / 2 & -(int64_t)(after_equals ? other <= keys[i] : other < keys[i]);
    }
  }
}

LC_WITHIN_LOOPS void search_batch(const lc_command *command, int64_t first, int width) {
  const lc_operand *values = &command->operands[2];
  lc_key_rule rule = lc_key_rule_for(values->dtype, false);
  int64_t count = lc_min(BATCH, command->shape.dim[0] - first), span[2] = {0},
          *places = (int64_t *)command->operands[0].data + first;
  uint64_t keys[BATCH], ends[2] = {UINT64_MAX, 0};
  for (int64_t i = 0; i < count; i++) {
    keys[i] = key_at(values->data, first + i, rule, width);
    ends[0] = keys[i] < ends[0] ? keys[i] : ends[0];
    ends[1] = keys[i] > ends[1] ? keys[i] : ends[1];
  }
  advance(span, ends, 2, command->shape.dim[1], command, width);
  for (int64_t i = 0; i < count; i++) places[i] = span[0];
  advance(places, keys, count, span[1] - span[0], command, width);
  for (int64_t i = 0; i < count; i++) places[i]++;
}

static void search(const void *argument, lc_worker *worker, int64_t first, int64_t end) {
  const lc_command *command = argument;
  for (int64_t batch = first; batch < end; batch++)
    LC_BY_WIDTH(lc_width(command->operands[2].dtype),
                search_batch(command, batch * BATCH, sizeof(T)))
}

void lc_cpu_search(lc_thread_pool *pool, const lc_command *command) {
  lc_run_in_parallel(pool, search, command, lc_ceil_div(command->shape.dim[0], BATCH), 25 * BATCH);
}
