/* Interprets the steps of parallel_for. */
#include "shared/loop.h"

#include "cpu/cpu.h"

#define RUN 256 /* calls along the last axis that stay together, for the cache */

static lc_scalar lc_merge_at(char *element, lc_dtype dtype, lc_merge merge, lc_scalar given) {
  lc_scalar held =
      lc_of_integer(lc_load_integer(element, lc_bits_dtype(dtype), 0), lc_bits_dtype(dtype));
  lc_store_integer(element, lc_bits_dtype(dtype), 0, lc_merged(held, given, dtype, merge).i);
  return held;
}

typedef union {
  int64_t integer;
  double real;
  char *address;
} slot;

#undef I /* complex.h's */
#define I(n) slots[step->operands[n]].integer
#define R(n) slots[step->operands[n]].real
#define P(n) slots[step->operands[n]].address
#define B(n) (I(n) != 0)
#define D(n) ((lc_dtype)I(n))
#define RESULT slots[step->result]
#define GIVE_I(value) RESULT.integer = (int64_t)(value)
#define GIVE_P(value) RESULT.address = (value)
#define GIVE_R(value) RESULT.real = single ? (float)(value) : (double)(value)
#define GIVE_B(value) \
  if (!(RESULT.integer = (value)) && step->otherwise) GO(steps + step->otherwise)

/* A jump of its own after each step lets the processor learn what follows which. */
#pragma GCC diagnostic ignored "-Wpedantic"
#define GO(next) goto *labels[(step = (next))->kind]
#define LABEL(name, ...) &&do_##name,
#define CONTROL_LABEL(name) &&do_##name,
#define STEP(name, kind, writes, expression) \
  do_##name : GIVE_##kind(expression); \
  GO(step + 1);

/* Makes `count` calls from `first` on, going `stride` on each time and wrapping round. */
static void call_each(const lc_loop_step *steps, slot *slots, bool single, lc_fault *fault,
                      int64_t first, int64_t count, int64_t stride) {
  static const void *const labels[] = {LC_LOOP_STEPS(LABEL) LC_LOOP_CONTROLS(CONTROL_LABEL)};
  const lc_loop_step *step;
  int64_t left = count, place = 0;
do_stop:
  if (left-- == 0) return;
  place += stride - (place + stride >= count ? count : 0);
  slots[2].integer = first + place;
  GO(steps + 1);
  LC_LOOP_STEPS(STEP)
do_move:
  RESULT = slots[step->operands[0]];
  GO(step + 1);
do_jump:
  GO(steps + step->otherwise);
do_fail:
  lc_report_fault(fault, I(0), I(1), I(2));
  goto do_stop;
}

/* A stride that visits each of so many places once, and no neighbours in a row if it can. */
static int64_t scrambling_stride(int64_t count) {
  for (int64_t stride = count * 5 / 8;; stride++) {
    int64_t a = count, b = stride;
    while (b != 0) {
      int64_t remainder = a % b;
      a = b;
      b = remainder;
    }
    if (a == 1) return stride;
  }
}

/* The order is scrambled, so that calls which depend on each other go wrong here as on a GPU. */
void lc_cpu_loop(const lc_command *command) {
  const int64_t *dim = command->shape.dim;
  int words = command->as.loop.words, constants = command->as.loop.constants;
  const slot *given = command->bytes;
  slot *slots = command->scratch, *next = slots + 3;
  for (int i = 0; i < words; i++) *next++ = given[i];
  for (int i = 1; i < command->count; i++) next++->address = command->operands[i].data;
  for (int i = 0; i < constants; i++) *next++ = given[words + i];

  int64_t across = lc_ceil_div(dim[2], RUN), runs = dim[0] * dim[1] * across,
          stride = scrambling_stride(runs), last = dim[2] - (across - 1) * RUN,
          strides[] = {scrambling_stride(RUN), scrambling_stride(last)};
  for (int64_t done = 0, run = 0; done < runs; done++) {
    run = (run + stride) % runs;
    bool is_last = run % across == across - 1;
    slots[0].integer = run / across / dim[1] + 1;
    slots[1].integer = run / across % dim[1] + 1;
    call_each((const lc_loop_step *)(given + words + constants), slots, command->as.loop.single,
              (lc_fault *)command->operands[0].data, run % across * RUN + 1, is_last ? last : RUN,
              strides[is_last]);
  }
}
