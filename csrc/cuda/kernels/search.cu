/* Binary search. Each block first takes evenly spaced samples, so that most probes stay on the
   chip. */
#include "cuda/kernels/launch.cuh"

#define SAMPLES 4000 /* with a power of two, a warp's probes would all fall in one bank */
#define MOST_BLOCKS 2048

template <class Stored>
__global__ void __launch_bounds__(LC_BLOCK)
    search(int64_t *out, const Stored *sorted, int64_t length, int64_t stride, const Stored *values,
           int64_t count, bool after_equals) {
  using T = std::conditional_t<lc_stores_half<Stored>, float, Stored>;
  __shared__ T samples[SAMPLES];
  int64_t spacing = length / (SAMPLES + 1) + 1;
  int taken = (int)(length / spacing);
  lc_await_predecessor();
  for (int i = threadIdx.x; i < taken; i += LC_BLOCK)
    samples[i] = lc_cast_one<T>(sorted[((i + 1) * spacing - 1) * stride]);
  __syncthreads();
  for (int64_t i = lc_thread_number(); i < count; i += (int64_t)gridDim.x * LC_BLOCK) {
    T value = lc_cast_one<T>(values[i]);
    auto count_before = [&](const auto *list, auto size, auto step) {
      decltype(size) low = 0;
      while (size > 0) {
        T other = lc_cast_one<T>(list[(low + size / 2) * step]);
        bool before = after_equals ? other <= value || value != value
                                   : other < value || (value != value && other == other);
        low += before ? size / 2 + 1 : 0;
        size = (size - before) / 2;
      }
      return low;
    };
    int64_t low = count_before(samples, taken, 1) * spacing;
    out[i] =
        low + count_before(sorted + low * stride, lc_min(spacing - 1, length - low), stride) + 1;
  }
}

cudaError_t lc_gpu_search(lc_gpu *gpu, const lc_command *command) {
  const lc_operand *operands = command->operands;
  const int64_t *dim = command->shape.dim;
  auto launch = [&](auto tag) {
    using T = LC_TYPE_OF(tag);
    return lc_launch(gpu, search<T>, (unsigned)lc_min(lc_ceil_div(dim[0], LC_BLOCK), MOST_BLOCKS),
                     LC_BLOCK, (int64_t *)operands[0].data, (const T *)operands[1].data, dim[1],
                     operands[1].stride[0], (const T *)operands[2].data, dim[0],
                     command->as.after_equals);
  };
  return operands[1].dtype == LC_FLOAT16    ? launch(lc_tag<lc_float16>())
         : operands[1].dtype == LC_BFLOAT16 ? launch(lc_tag<lc_bfloat16>())
                                            : lc_with_dtype(operands[1].dtype, launch);
}
