/* Commands that go through indices or pointers. */
#include "cuda/common/atomic.cuh"
#include "cuda/common/vec4.cuh"
#include "cuda/kernels/launch.cuh"
#include "shared/sort_key.h"

enum action { TAKE, PUT, ADD, COMPARE };

/* Sizes count units: elements when merging or repeating, and otherwise the widest pieces that can
   be moved. */
struct picking {
  char *table, *picked;
  const void *indices;
  lc_dtype index_dtype;
  int64_t count, run, pitch;
  lc_index_check check;
  bool clears, repeats, least;
  lc_dtype dtype;
  int ndim; /* of an entry, with the innermost first */
  int64_t dim[LC_MAX_DIMS], stride[LC_MAX_DIMS];
};

template <action Action, class Unit> __global__ void pick(const __grid_constant__ picking job) {
  int64_t number = lc_thread_number(), which = number,
          within = job.run > 1 ? lc_divide(which, job.run) : 0;
  lc_await_predecessor();
  if (which >= job.count) return;
  int64_t index = lc_load_integer(job.indices, job.index_dtype, which);
  bool sound = lc_check_index(&job.check, index);
  if (!sound && job.clears) ((Unit *)job.picked)[number] = Unit();
  if (!sound || job.run == 0) return;
  int64_t offset = (index - 1) * job.pitch;
  for (int d = 0; d < job.ndim - 1; d++) offset += lc_divide(within, job.dim[d]) * job.stride[d];
  Unit *entry = (Unit *)job.table + offset + within * job.stride[job.ndim - 1],
       *other = (Unit *)job.picked + (job.repeats ? 0 : number);
  if constexpr (Action == TAKE) *other = *entry;
  else if constexpr (Action == PUT) *entry = *other;
  else if constexpr (Action == ADD) lc_add_atomically(entry, *other);
  else
    lc_update(entry, [&, given = lc_scalar{*other}](Unit bits) {
      lc_scalar held = {bits};
      return lc_displaces(&given, &held, job.dtype, job.least) ? (Unit)given.u : bits;
    });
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

static kernel comparer(int width) {
  return lc_with_width(width, [](auto tag) -> kernel { return pick<COMPARE, LC_TYPE_OF(tag)>; });
}

cudaError_t lc_gpu_pick(lc_gpu *gpu, const lc_command *command) {
  if (lc_gpu_can_histogram(command)) return lc_gpu_histogram(gpu, command);
  bool takes = command->kind == LC_TAKE, repeats = command->as.pick.repeats;
  lc_merge merge = command->as.pick.merge;
  const lc_operand *table = &command->operands[takes], *picked = &command->operands[!takes],
                   *indices = &command->operands[2];
  const lc_shape *shape = &command->shape;
  int last = shape->ndim - 1;
  int64_t width = lc_width(table->dtype), pitch = command->as.pick.pitch * width;
  bool widens = merge == LC_REPLACE && !repeats && table->stride[last] == 1;
  int64_t alignments = (intptr_t)table->data | (intptr_t)picked->data | pitch |
                       shape->dim[last] * width | (widens ? (int64_t)sizeof(uint4) : width);
  for (int d = 0; d < last; d++) alignments |= table->stride[d] * width;
  int unit = (int)(alignments & -alignments);
  picking job = {table->data,    picked->data,           indices->data,
                 indices->dtype, command->as.pick.count, lc_size(shape) * width / unit,
                 pitch / unit,   command->as.pick.check, command->as.pick.clears,
                 repeats,        merge == LC_KEEP_LEAST, table->dtype,
                 shape->ndim};
  for (int d = 0; d <= last; d++) {
    job.dim[d] = d == 0 ? shape->dim[last] * width / unit : shape->dim[last - d];
    job.stride[d] = d == 0 ? table->stride[last] : table->stride[last - d] * width / unit;
  }
  return lc_launch_each(gpu,
                        merge == LC_ADD_TO    ? adder(table->dtype)
                        : merge != LC_REPLACE ? comparer(unit)
                        : takes               ? mover<TAKE>(unit)
                                              : mover<PUT>(unit),
                        job.count * lc_max(job.run, 1), job);
}

template <class T>
__global__ void follow_pointers(T *out, const T *const *table, lc_row_index index, int64_t inner) {
  int64_t position = lc_thread_number();
  lc_await_predecessor();
  if (position >= index.size * inner) return;
  int64_t row = lc_row_at(&index, position / inner);
  out[position] = table[row][position - index.offsets[row] * inner];
}

cudaError_t lc_gpu_follow_pointers(lc_gpu *gpu, const lc_command *command) {
  const lc_operand *out = &command->operands[0];
  return lc_with_width(lc_width(out->dtype), [&](auto tag) {
    using T = LC_TYPE_OF(tag);
    return lc_launch_each(gpu, follow_pointers<T>, command->index.size * command->shape.dim[0],
                          (T *)out->data, (const T *const *)command->operands[1].data,
                          command->index, command->shape.dim[0]);
  });
}
