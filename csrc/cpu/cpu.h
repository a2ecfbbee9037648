/* The CPU back end runs each command at once, in plain loops. */
#ifndef LC_CPU_H
#define LC_CPU_H

#include "device/backend.h"

extern const lc_backend lc_cpu_backend;

/* Elements are converted this many at a time, through buffers that stay in the cache. */
#define LC_CHUNK 256

static inline char *lc_element(const lc_operand *operand, int64_t index) {
  return operand->data + index * lc_width(operand->dtype);
}

/* Tests give bool. */
void lc_cpu_apply(lc_op op, lc_dtype dtype, void *out, const void *const *in, int64_t count);
void lc_cpu_scan_rows(const lc_command *command);
size_t lc_cpu_sort_scratch(const lc_command *command);
void lc_cpu_sort_rows(const lc_command *command);
void lc_cpu_search(const lc_command *command);
void lc_cpu_pick(const lc_command *command);
void lc_cpu_softmax_rows(const lc_command *command);
void lc_cpu_index_mask(const lc_command *command);
void lc_cpu_compact(const lc_command *command);
void lc_cpu_count_before(const lc_command *command);
void lc_cpu_follow_pointers(const lc_command *command);
void lc_cpu_plan_rows(const lc_command *command);
void lc_cpu_range(const lc_command *command);
void lc_cpu_random(const lc_command *command);
void lc_cpu_loop(const lc_command *command);
void lc_cpu_correlate(const lc_command *command);

#endif
