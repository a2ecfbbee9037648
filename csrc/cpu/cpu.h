/* The CPU back end runs each command at once. No result depends on how its threads share the work,
   but for the atomics of parallel_for. */
#ifndef LC_CPU_H
#define LC_CPU_H

#include "cpu/thread_pool.h"

extern const lc_backend lc_cpu_backend;

/* Elements are converted this many at a time, through buffers that stay in the cache. */
#define LC_CHUNK 256

static inline char *lc_element(const lc_operand *operand, int64_t index) {
  return operand->data + index * lc_width(operand->dtype);
}

static inline double lc_mean_length(const lc_row_index *index) {
  return 1 + (double)index->size / (double)lc_max(index->rows, 1);
}

/* Runs the statement with T as the unsigned type of that many bytes. */
#define LC_BY_WIDTH(width, ...) \
  switch (width) { \
  case 1: { \
    typedef uint8_t T; \
    __VA_ARGS__; \
  } break; \
  case 2: { \
    typedef uint16_t T; \
    __VA_ARGS__; \
  } break; \
  case 4: { \
    typedef uint32_t T; \
    __VA_ARGS__; \
  } break; \
  default: { \
    typedef uint64_t T; \
    __VA_ARGS__; \
  } \
  }

/* There are three inputs, whatever the arity. One whose bit is set in `constants` has only LC_CHUNK
   elements, which are all the same. Tests give bool. */
void lc_cpu_apply(lc_op op, lc_dtype dtype, void *out, const void *const *in, unsigned constants,
                  int64_t count);

#define LC_DECLARE_ON_CPU(kind, name) \
  void lc_cpu_##name(lc_thread_pool *pool, const lc_command *command);
LC_KERNEL_COMMANDS(LC_DECLARE_ON_CPU)
void lc_cpu_loop(lc_thread_pool *pool, const lc_command *command);
size_t lc_cpu_sort_scratch(const lc_command *command);

#endif
