/* Reductions of dense arrays. A long axis is cut into parts, whose totals the same kernel then
   folds again. The cuts depend only on the shape, so results repeat bit for bit. */
#include <cub/block/block_reduce.cuh>

#include "cuda/total.cuh"

#define SHORT_RUN 1024 /* below this, contiguous runs are folded as jagged rows are */
#define LOADS_IN_FLIGHT 4
#define COLUMN_LOADS_IN_FLIGHT 8
#define ENOUGH_BLOCKS 2048

/* One pass over `outer` x `length` x `inner` values. */
struct pass {
  lc_fold fold;
  void *out; /* results if there is one part, else totals: outer x parts x inner */
  int64_t outer, length, inner;
  int64_t count; /* of the original axis */
  int64_t part_length, parts;
  int width; /* how many columns a block takes */
};

template <lc_fold_kind Kind>
LC_DEVICE void deliver(const pass &job, lc_total<Kind> total, int64_t place) {
  if (job.parts > 1) ((lc_total<Kind> *)job.out)[place] = total;
  else lc_fold_store(Kind, &job.fold, total.full(), 0, job.count, job.out, place);
}

template <lc_fold_kind Kind, class In>
__global__ void __launch_bounds__(LC_BLOCK)
    fold_runs(const __grid_constant__ pass job, const In *in) {
  using total = lc_total<Kind>;
  constexpr int N = sizeof(In) < 4 ? 4 : 16 / sizeof(In), STEP = LC_BLOCK * N;
  unsigned row = blockIdx.x / (unsigned)job.parts;
  int64_t start = (blockIdx.x - row * job.parts) * job.part_length;
  int length = (int)lc_min(job.part_length, job.length - start);
  in += row * job.length + start;
  lc_await_predecessor();

  total sum = total::identity();
  bool aligned = (uintptr_t)in % sizeof(lc_pack<In, N>) == 0;
  int at = threadIdx.x * N;
  for (; aligned && at + (LOADS_IN_FLIGHT - 1) * STEP + N <= length; at += LOADS_IN_FLIGHT * STEP) {
    lc_pack<In, N> packs[LOADS_IN_FLIGHT];
#pragma unroll
    for (int i = 0; i < LOADS_IN_FLIGHT; i++)
      packs[i] = lc_load_pack<N>(in + at + i * STEP, true, N);
#pragma unroll
    for (int k = 0; k < LOADS_IN_FLIGHT * N; k++)
      sum = sum + total::lift(job.fold, packs[k / N].at[k % N], start + at + k / N * STEP + k % N);
  }
  for (; at < length; at += STEP) {
    lc_pack<In, N> pack = lc_load_pack<N>(in + at, false, length - at);
#pragma unroll
    for (int k = 0; k < N; k++)
      if (at + k < length) sum = sum + total::lift(job.fold, pack.at[k], start + at + k);
  }
  sum = cub::BlockReduce<total, LC_BLOCK>().Reduce(sum, lc_combine());
  if (threadIdx.x == 0) deliver(job, sum, blockIdx.x);
}

/* The columns of all `outer` matrices count as one sequence. Threads that share a column take
   turns down it. */
template <lc_fold_kind Kind, class In>
__global__ void __launch_bounds__(LC_BLOCK)
    fold_columns(const __grid_constant__ pass job, const In *in) {
  using total = lc_total<Kind>;
  __shared__ total shared[LC_BLOCK];
  unsigned groups = gridDim.x / (unsigned)job.parts, part = blockIdx.x / groups,
           height = LC_BLOCK / job.width;
  int64_t column = (int64_t)(blockIdx.x % groups) * job.width + threadIdx.x % job.width,
          matrix = column / job.inner;
  int64_t row = part * job.part_length + threadIdx.x / job.width, step = height * job.inner;
  int64_t end = matrix < job.outer ? lc_min(job.length, (part + 1) * job.part_length) : 0;
  column -= matrix * job.inner;
  in += (matrix * job.length + row) * job.inner + column;
  lc_await_predecessor();

  total sum = total::identity();
  for (; row + (COLUMN_LOADS_IN_FLIGHT - 1) * height < end;
       row += COLUMN_LOADS_IN_FLIGHT * height) {
    In values[COLUMN_LOADS_IN_FLIGHT];
#pragma unroll
    for (int k = 0; k < COLUMN_LOADS_IN_FLIGHT; k++, in += step) values[k] = *in;
#pragma unroll
    for (int k = 0; k < COLUMN_LOADS_IN_FLIGHT; k++)
      sum = sum + total::lift(job.fold, values[k], row + k * height);
  }
#pragma unroll 1
  for (; row < end; row += height, in += step) sum = sum + total::lift(job.fold, *in, row);

  for (unsigned half = LC_BLOCK / 2; half >= job.width; half /= 2) {
    if (threadIdx.x >= half && threadIdx.x < 2 * half) shared[threadIdx.x] = sum;
    __syncthreads();
    if (threadIdx.x < half) sum = sum + shared[threadIdx.x + half];
  }
  if (threadIdx.x < job.width && matrix < job.outer)
    deliver(job, sum, (matrix * job.parts + part) * job.inner + column);
}

static int64_t clamp(int64_t value, int64_t low, int64_t high) {
  return lc_max(low, lc_min(value, high));
}

static pass plan(const lc_command *command, int64_t length, bool is_last) {
  const int64_t *dim = command->shape.dim;
  pass job = {
      command->as.fold, command->operands[0].data, dim[0], length, dim[2], dim[1], length, 1, 1};
  while (
      job.inner > 1 && job.width < LC_BLOCK &&
      (job.width < lc_min(job.inner, is_last ? 32 : LC_BLOCK) || length * job.width < LC_BLOCK * 4))
    job.width *= 2;
  if (is_last) return job;
  int64_t share = job.outer * length * job.inner / (ENOUGH_BLOCKS * LC_BLOCK); /* of one thread */
  job.part_length = LC_BLOCK / job.width *
                    (job.inner == 1 ? clamp(share / 16 * 16, 32, 128) : clamp(share, 32, 512));
  job.parts = lc_ceil_div(length, job.part_length);
  if (job.parts > 1) job.out = command->scratch;
  return job;
}

template <lc_fold_kind Kind, class In>
static cudaError_t run(lc_gpu *gpu, const pass &job, const void *in) {
  unsigned blocks = (unsigned)(lc_ceil_div(job.outer * job.inner, job.width) * job.parts);
  return lc_launch(gpu, job.inner == 1 ? fold_runs<Kind, In> : fold_columns<Kind, In>, blocks,
                   LC_BLOCK, job, (const In *)in);
}

static bool has_short_runs(const lc_shape *shape) {
  return shape->dim[0] > 1 && shape->dim[1] < SHORT_RUN && shape->dim[2] == 1;
}

size_t lc_gpu_fold_scratch(const lc_command *command) {
  if (has_short_runs(&command->shape)) return lc_gpu_rows_scratch(lc_size(&command->shape));
  pass job = plan(command, command->shape.dim[1], false);
  return job.parts > 1 ? (size_t)(job.outer * job.parts * job.inner) * LC_LARGEST_TOTAL : 0;
}

cudaError_t lc_gpu_fold(lc_gpu *gpu, const lc_command *command) {
  const int64_t *dim = command->shape.dim;
  if (has_short_runs(&command->shape)) {
    lc_command by_rows = *command;
    by_rows.index = {dim[0], dim[0] * dim[1], dim[1]};
    return lc_gpu_fold_rows(gpu, &by_rows);
  }
  return lc_with_fold(command->as.fold, [&](auto kind, auto tag) {
    constexpr lc_fold_kind Kind = decltype(kind)::value;
    pass first = plan(command, dim[1], false);
    cudaError_t status = run<Kind, LC_TYPE_OF(tag)>(gpu, first, command->operands[1].data);
    return status || first.parts == 1
               ? status
               : run<Kind, lc_total<Kind>>(gpu, plan(command, first.parts, true), first.out);
  });
}
