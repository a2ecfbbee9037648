#include "cuda/kernels/launch.cuh"

static __global__ void fill_range(lc_range range, int64_t size, void *out, lc_dtype dtype) {
  lc_await_predecessor();
  if (lc_thread_number() < size) lc_store_range(&range, size, out, dtype, lc_thread_number());
}

cudaError_t lc_gpu_range(lc_gpu *gpu, const lc_command *command) {
  const lc_operand *out = &command->operands[0];
  int64_t size = command->shape.dim[0];
  return lc_launch_each(gpu, fill_range, size, command->as.range, size, out->data, out->dtype);
}

struct stream {
  uint64_t seed, draw;
  const uint64_t *state;

  __device__ lc_random_block bits() const {
    return lc_philox(seed + (state ? state[0] : 0), draw + (state ? state[1] : 0),
                     (uint64_t)lc_thread_number());
  }
};

static __global__ void fill_integers(uint64_t *out, int64_t size, stream random, uint64_t low,
                                     uint64_t span) {
  lc_await_predecessor();
  if (lc_thread_number() < size)
    out[lc_thread_number()] = low + lc_random_integer(random.bits(), span);
}

/* `out` is a new array, and so aligned. */
template <class T, bool Normal> __global__ void fill_random(T *out, int64_t size, stream random) {
  constexpr int N = sizeof(lc_random_block) / sizeof(T);
  int64_t first = lc_thread_number() * N;
  lc_await_predecessor();
  if (first >= size) return;
  lc_random_block bits = random.bits();
  lc_random_block numbers = sizeof(T) == sizeof(float) ? lc_random_singles(bits, Normal)
                                                       : lc_random_doubles(bits, Normal);
  lc_pack<T, N> pack;
  memcpy(&pack, &numbers, sizeof pack);
  lc_store_pack(out + first, pack, size - first >= N, size - first);
}

cudaError_t lc_gpu_random(lc_gpu *gpu, const lc_command *command) {
  const lc_operand *out = &command->operands[0];
  const auto &how = command->as.random;
  int64_t size = command->shape.dim[0];
  stream random = {how.seed, how.draw,
                   command->count > 1 ? (const uint64_t *)command->operands[1].data : nullptr};
  auto launch = [&](auto zero) {
    using T = decltype(zero);
    return lc_launch_each(gpu, how.normal ? fill_random<T, true> : fill_random<T, false>,
                          lc_ceil_div(size, sizeof(lc_random_block) / sizeof(T)), (T *)out->data,
                          size, random);
  };
  if (out->dtype == LC_INT64)
    return lc_launch_each(gpu, fill_integers, size, (uint64_t *)out->data, size, random, how.low,
                          how.span);
  return out->dtype == LC_FLOAT32 ? launch(float()) : launch(double());
}
