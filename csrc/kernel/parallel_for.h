/* A translated Lua function, bound to the numbers and arrays of one parallel_for. */
#ifndef LC_KERNEL_PARALLEL_FOR_H
#define LC_KERNEL_PARALLEL_FOR_H

#include "kernel/kernel.h"

#define LC_MOST_WORDS 400

typedef struct {
  lc_device *device;       /* of its arrays, once it has one */
  lc_generator *generator; /* if it draws */
  int word_count, operand_count, owned_count;
  lc_scalar words[LC_MOST_WORDS];
  lc_operand operands[LC_MAX_PARAMETERS];
  struct lc_buffer *owned[LC_MAX_PARAMETERS];
} lc_loop;

/* The constants, followed by the steps. */
typedef struct {
  const void *bytes;
  size_t byte_count;
  int constants, slots;
  bool single;
} lc_loop_code;

static inline void lc_loop_init(lc_loop *loop) {
  loop->device = NULL;
  loop->generator = NULL;
  loop->word_count = loop->owned_count = 0;
  loop->operand_count = 1; /* the first is the fault */
}

/* Adds its address, for a jagged one its offsets' and the count of its rows, and then each length
   and stride in bytes. */
bool lc_loop_add_array(lc_loop *loop, const lc_array *array, bool written);
/* Adds the address of new memory, which the caller fills, and the length. Null on failure. */
struct lc_buffer *lc_loop_add_list(lc_loop *loop, int64_t length, size_t bytes);
/* Adds the address of a graph's pair to count from, and whether there is one; then the seed, the
   launch's number, and the last two counts. */
bool lc_loop_add_generator(lc_loop *loop, lc_shape counts);
static inline bool lc_runs_kernels(const lc_device *device) { return device->backend->load; }
/* The counts have three dimensions, and none is 0. There is a kernel if the device runs them. */
bool lc_run_loop(lc_loop *loop, lc_shape counts, const lc_loop_code *code, const lc_kernel *kernel);
/* Lets go of its lists. */
void lc_loop_close(lc_loop *loop);

#endif
