/* Commands that go through indices or pointers. */
#include "cuda/launch.cuh"
#include "cuda/quad.cuh"

enum action { TAKE, PUT, ADD };

/* Sizes count units: elements when adding, and otherwise the widest pieces that can be moved. */
struct picking {
  char *table, *picked;
  const void *indices;
  lc_dtype index_dtype;
  int64_t count, run, spacing, bound;
  lc_fault *fault;
};

/* Threads that race here leave different indices, any of which is a true answer. */
LC_DEVICE void report(volatile lc_fault *fault, lc_command_kind kind, int64_t index,
                      int64_t bound) {
  if (fault->command != 0) return;
  fault->index = index;
  fault->bound = bound;
  fault->command = kind;
  __threadfence_system(); /* the host looks here as soon as it has a later kernel's result */
}

template <class T> LC_DEVICE void add_atomically(T *address, T value) {
  if constexpr (std::is_same_v<T, uint64_t>) {
    atomicAdd((unsigned long long *)address, value);
  } else if constexpr (sizeof(T) >= 4) {
    atomicAdd(address, value);
  } else { /* inside its word, without a carry into the neighbours */
    unsigned *word = (unsigned *)((uintptr_t)address & ~(uintptr_t)3),
             shift = (uintptr_t)address % 4 * 8;
    unsigned mask = (unsigned)LC_ALL_BITS(T) << shift, seen = *word, expected;
    do {
      expected = seen;
      seen = atomicCAS(word, expected,
                       (expected & ~mask) | ((expected + ((unsigned)value << shift)) & mask));
    } while (seen != expected);
  }
}

template <action Action, class Unit> __global__ void pick(const __grid_constant__ picking job) {
  int64_t number = lc_thread_number(), which = number,
          within = job.run > 1 ? lc_divide(which, job.run) : 0;
  lc_await_predecessor();
  if (which >= job.count) return;
  int64_t index = lc_load_integer(job.indices, job.index_dtype, which);
  if (index < 1 || index > job.bound)
    return report(job.fault, Action == TAKE ? LC_TAKE : LC_PUT, index, job.bound);
  if (job.run == 0) return;
  Unit *entry = (Unit *)job.table + (index - 1) * job.spacing + within,
       *other = (Unit *)job.picked + number;
  if constexpr (Action == TAKE) *other = *entry;
  else if constexpr (Action == PUT) *entry = *other;
  else add_atomically(entry, *other);
}

using kernel = void (*)(picking);

template <action Action> static kernel mover(int width) {
  if (width == sizeof(uint4)) return pick<Action, uint4>;
  return lc_with_width(width, [](auto tag) -> kernel { return pick<Action, LC_TYPE_OF(tag)>; });
}

static kernel adder(lc_dtype dtype) {
  if (lc_is_float(dtype)) return dtype == LC_FLOAT32 ? pick<ADD, float> : pick<ADD, double>;
  return lc_with_width(lc_width(dtype),
                       [](auto tag) -> kernel { return pick<ADD, LC_TYPE_OF(tag)>; });
}

cudaError_t lc_gpu_pick(lc_gpu *gpu, const lc_command *command) {
  bool takes = command->kind == LC_TAKE, adds = command->as.pick.add;
  const lc_operand *table = &command->operands[takes], *picked = &command->operands[!takes],
                   *indices = &command->operands[2];
  int64_t width = lc_width(table->dtype), run = command->shape.dim[1] * width,
          spacing = table->stride[0] * width;
  int64_t alignments = (intptr_t)table->data | (intptr_t)picked->data | run | spacing |
                       (adds ? width : (int64_t)sizeof(uint4));
  int unit = (int)(alignments & -alignments);
  picking job = {table->data,    picked->data,           indices->data,
                 indices->dtype, command->shape.dim[0],  run / unit,
                 spacing / unit, command->as.pick.bound, command->as.pick.fault};
  return lc_launch_each(gpu,
                        adds    ? adder(table->dtype)
                        : takes ? mover<TAKE>(unit)
                                : mover<PUT>(unit),
                        job.count * lc_max(job.run, 1), job);
}

static __global__ void plan_rows(lc_row_word *words, lc_row_index index, int64_t ranks) {
  int64_t word = lc_thread_number();
  lc_await_predecessor();
  if (word * 64 < index.size) words[word] = lc_plan_word(&index, ranks, word);
}

cudaError_t lc_gpu_plan_rows(lc_gpu *gpu, const lc_command *command) {
  return lc_launch_each(gpu, plan_rows, lc_ceil_div(command->index.size, 64),
                        (lc_row_word *)command->operands[0].data, command->index,
                        command->shape.dim[0]);
}

template <class T>
__global__ void follow_pointers(T *out, const T *const *table, lc_row_index index) {
  int64_t position = lc_thread_number();
  lc_await_predecessor();
  if (position >= index.size) return;
  int64_t row = lc_row_at(&index, position);
  out[position] = table[row][position - index.offsets[row]];
}

cudaError_t lc_gpu_follow_pointers(lc_gpu *gpu, const lc_command *command) {
  const lc_operand *out = &command->operands[0];
  return lc_with_width(lc_width(out->dtype), [&](auto tag) {
    using T = LC_TYPE_OF(tag);
    return lc_launch_each(gpu, follow_pointers<T>, command->index.size, (T *)out->data,
                          (const T *const *)command->operands[1].data, command->index);
  });
}
