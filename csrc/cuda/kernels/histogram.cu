/* Adding many values to a few totals. Each block keeps its own, since atomics on one address
   queue. */
#include "cuda/common/atomic.cuh"
#include "cuda/kernels/launch.cuh"

#define MOST_TOTALS 4096
#define FEWEST_VALUES (1 << 16)
#define IN_FLIGHT 8
#define MOST_BLOCKS 1024

struct tallying {
  void *totals;
  const void *values, *indices;
  int64_t count, pitch;
  bool repeats, is_signed;
  lc_index_check check;
};

template <class T, class Index>
__global__ void __launch_bounds__(LC_BLOCK) histogram(const __grid_constant__ tallying job) {
  extern __shared__ uint4 room[];
  T *totals = (T *)room;
  const T *values = (const T *)job.values;
  for (int i = threadIdx.x; i < job.check.bound; i += LC_BLOCK) totals[i] = 0;
  __syncthreads();
  lc_await_predecessor();
  for (int64_t first = (int64_t)blockIdx.x * IN_FLIGHT * LC_BLOCK + threadIdx.x; first < job.count;
       first += (int64_t)gridDim.x * IN_FLIGHT * LC_BLOCK) {
    int left = (int)lc_min(lc_ceil_div(job.count - first, LC_BLOCK), IN_FLIGHT);
    auto indices =
        lc_load_pack<IN_FLIGHT>((const Index *)job.indices + first, false, left, LC_BLOCK);
    auto added = lc_load_pack<IN_FLIGHT>(values + (job.repeats ? 0 : first), false, left,
                                         job.repeats ? 0 : LC_BLOCK);
#pragma unroll
    for (int k = 0; k < IN_FLIGHT; k++) {
      int64_t index = job.is_signed ? (int64_t)(std::make_signed_t<Index>)indices.at[k]
                                    : (int64_t)indices.at[k];
      if (k < left && lc_check_index(&job.check, index)) atomicAdd(&totals[index - 1], added.at[k]);
    }
  }
  __syncthreads();
  for (int i = threadIdx.x; i < job.check.bound; i += LC_BLOCK)
    if (totals[i] != 0) lc_add_atomically((T *)job.totals + i * job.pitch, totals[i]);
}

bool lc_gpu_can_histogram(const lc_command *command) {
  const auto &pick = command->as.pick;
  return pick.merge == LC_ADD_TO && pick.count >= FEWEST_VALUES &&
         pick.check.bound <= MOST_TOTALS && lc_size(&command->shape) == 1 &&
         lc_width(command->operands[0].dtype) >= 4;
}

cudaError_t lc_gpu_histogram(lc_gpu *gpu, const lc_command *command) {
  const lc_operand *totals = &command->operands[0], *indices = &command->operands[2];
  const auto &pick = command->as.pick;
  tallying job = {totals->data, command->operands[1].data,    indices->data, pick.count, pick.pitch,
                  pick.repeats, lc_is_signed(indices->dtype), pick.check};
  auto kernel = lc_with_width(lc_width(indices->dtype), [&](auto tag) {
    using Index = LC_TYPE_OF(tag);
    if (lc_is_float(totals->dtype))
      return totals->dtype == LC_FLOAT32 ? histogram<float, Index> : histogram<double, Index>;
    return lc_width(totals->dtype) == 4 ? histogram<unsigned, Index>
                                        : histogram<unsigned long long, Index>;
  });
  lc_launch_size size = {
      {(unsigned)lc_min(lc_ceil_div(job.count, 4 * IN_FLIGHT * LC_BLOCK), MOST_BLOCKS), 1, 1},
      {LC_BLOCK, 1, 1},
      (size_t)pick.check.bound * lc_width(totals->dtype)};
  void *arguments[] = {&job};
  return lc_gpu_launch_built_in(gpu, (const void *)kernel, &size, arguments, 1);
}
