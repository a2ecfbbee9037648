/* Interprets the steps of parallel_for. */
#include "shared/parallel_for.h"

#include "cpu/cpu.h"

#define RUN 256 /* neighbouring calls that stay together, for the cache */

static lc_scalar lc_merge_at(char *element, lc_dtype dtype, lc_merge merge, lc_scalar given) {
  LC_BY_WIDTH(
      lc_width(dtype), T *place = (T *)element, held = __atomic_load_n(place, __ATOMIC_RELAXED);
      for (T merged; (merged = (T)lc_merged((lc_scalar){held}, given, dtype, merge).u) != held &&
                     !__atomic_compare_exchange_n(place, &held, merged, true, __ATOMIC_RELAXED,
                                                  __ATOMIC_RELAXED);) {} return (lc_scalar){held})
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
  if (!(RESULT.integer = (value)) && step->otherwise) JUMP

/* A jump of its own after each step lets the processor learn what follows which. */
#pragma GCC diagnostic ignored "-Wpedantic"
#define GO(next) goto *labels[(step = (next))->kind]
/* A call may never end, so now and then a jump looks for an interrupt. */
#define JUMP \
  { \
    if (__builtin_expect(--jumps == 0, 0)) goto do_poll; \
    GO(steps + step->otherwise); \
  }
#define LABEL(name, ...) &&do_##name,
#define CONTROL_LABEL(name) &&do_##name,
#define STEP(name, kind, writes, expression) \
  do_##name : GIVE_##kind(expression); \
  GO(step + 1);

/* Calls that follow one another from the indices z, y and x, which count from 0. */
typedef struct {
  int64_t z, y, x, height, width;
  int64_t count, stride; /* they are made `stride` apart, wrapping round */
} run;

static void call_each(const lc_loop_step *steps, slot *slots, bool single, lc_fault *fault, run r,
                      const lc_worker *worker) {
  static const void *const labels[] = {LC_LOOP_STEPS(LABEL) LC_LOOP_CONTROLS(CONTROL_LABEL)};
  const lc_loop_step *step;
  int64_t left = r.count, place = 0;
  uint16_t jumps = 0;
do_stop:
  if (left-- == 0) return;
  place += r.stride - (place + r.stride >= r.count ? r.count : 0);
  int64_t x = r.x + place, y = r.y + (x < r.width ? 0 : x / r.width);
  int64_t z = r.z + (y < r.height ? 0 : y / r.height);
  slots[0].integer = z + 1;
  slots[1].integer = y - (z - r.z) * r.height + 1;
  slots[2].integer = x - (y - r.y) * r.width + 1;
  GO(steps + 1);
  LC_LOOP_STEPS(STEP)
do_move:
  RESULT = slots[step->operands[0]];
  GO(step + 1);
do_jump:
  JUMP do_poll : if (lc_is_interrupted(worker)) return;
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
static void make_runs(const void *argument, lc_worker *worker, int64_t first, int64_t end) {
  const lc_command *command = argument;
  const int64_t *dim = command->shape.dim;
  int words = command->as.loop.words, constants = command->as.loop.constants;
  const slot *given = command->bytes;
  slot *slots = (slot *)worker->room, *next = slots + 3;
  for (int i = 0; i < words; i++) *next++ = given[i];
  for (int i = 1; i < command->count; i++) next++->address = command->operands[i].data;
  for (int i = 0; i < constants; i++) *next++ = given[words + i];

  lc_fault *fault = lc_own_fault(worker, (lc_fault *)command->operands[0].data);
  int64_t calls = lc_size(&command->shape), runs = lc_ceil_div(calls, RUN),
          stride = scrambling_stride(runs), of_full_run = scrambling_stride(RUN);
  for (int64_t done = first; done < end; done++) {
    int64_t start = (done + 1) * stride % runs * RUN, count = lc_min(RUN, calls - start);
    run r = {start / dim[2] / dim[1],
             start / dim[2] % dim[1],
             start % dim[2],
             dim[1],
             dim[2],
             count,
             count == RUN ? of_full_run : scrambling_stride(count)};
    call_each((const lc_loop_step *)(given + words + constants), slots, command->as.loop.single,
              fault, r, worker);
  }
}

/* Nobody knows how long a call takes, so each is taken to be a little slow. */
void lc_cpu_loop(lc_thread_pool *pool, const lc_command *command) {
  lc_run_in_parallel(pool, make_runs, command, lc_ceil_div(lc_size(&command->shape), RUN),
                     50 * RUN);
}
