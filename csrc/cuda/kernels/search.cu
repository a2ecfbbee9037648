/* Binary search. Each block first takes evenly spaced samples, so that most probes stay on the
   chip. */
#include "cuda/kernels/launch.cuh"

#define SAMPLES 4000 /* with a power of two, a warp's probes would all fall in one bank */
#define THREADS 512
#define MOST_BLOCKS 512

/* Scattered values are limited by the cache, so this takes no probe that it can spare. */
template <class T, class Element, class Size>
LC_DEVICE Size count_before(T value, bool after_equals, const Element *list, Size size, Size step) {
  Size low = 0;
  while (size > 0) {
    T other = lc_cast_one<T>(list[(low + (size >> 1)) * step]);
    bool is_before = (other < value) | (after_equals & (other == value));
    low += is_before ? (size >> 1) + 1 : 0;
    size = (size - is_before) >> 1;
  }
  return low;
}

template <class Stored>
__global__ void __launch_bounds__(THREADS)
    search(int64_t *out, const Stored *sorted, int64_t length, int64_t stride, const Stored *values,
           int64_t count, bool after_equals) {
  using T = std::conditional_t<lc_stores_half<Stored>, float, Stored>;
  __shared__ T samples[SAMPLES];
  int64_t spacing = length / (SAMPLES + 1) + 1;
  int taken = (int)(length / spacing);
  lc_await_predecessor();
  for (int i = threadIdx.x; i < taken; i += THREADS)
    samples[i] = lc_cast_one<T>(sorted[((i + 1) * spacing - 1) * stride]);
  __syncthreads();
  for (int64_t i = lc_thread_number(); i < count; i += (int64_t)gridDim.x * THREADS) {
    T value = lc_cast_one<T>(values[i]);
    bool is_nan = value != value; /* which comes after infinity */
    if constexpr (std::is_floating_point_v<T>) value = is_nan ? INFINITY : value;
    int64_t low = count_before(value, after_equals | is_nan, samples, taken, 1) * spacing;
    low += count_before(value, after_equals | is_nan, sorted + low * stride,
                        lc_min(spacing - 1, length - low), stride);
    out[i] = (is_nan && after_equals ? length : low) + 1;
  }
}

cudaError_t lc_gpu_search(lc_gpu *gpu, const lc_command *command) {
  const lc_operand *operands = command->operands;
  const int64_t *dim = command->shape.dim;
  auto launch = [&](auto tag) {
    using T = LC_TYPE_OF(tag);
    return lc_launch(gpu, search<T>, (unsigned)lc_min(lc_ceil_div(dim[0], THREADS), MOST_BLOCKS),
                     THREADS, (int64_t *)operands[0].data, (const T *)operands[1].data, dim[1],
                     operands[1].stride[0], (const T *)operands[2].data, dim[0],
                     command->as.after_equals);
  };
  return operands[1].dtype == LC_FLOAT16    ? launch(lc_tag<lc_float16>())
         : operands[1].dtype == LC_BFLOAT16 ? launch(lc_tag<lc_bfloat16>())
                                            : lc_with_dtype(operands[1].dtype, launch);
}
