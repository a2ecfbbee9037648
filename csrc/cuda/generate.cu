#include "cuda/launch.cuh"

static __global__ void fill_range(lc_range range, int64_t size, void *out, lc_dtype dtype) {
  lc_await_predecessor();
  if (lc_thread_number() < size) lc_store_range(&range, size, out, dtype, lc_thread_number());
}

cudaError_t lc_gpu_range(lc_gpu *gpu, const lc_command *command) {
  const lc_operand *out = &command->operands[0];
  int64_t size = command->shape.dim[0];
  return lc_launch_each(gpu, fill_range, size, command->as.range, size, out->data, out->dtype);
}

/* `out` is a new array, and so aligned. */
template <class T, bool Normal>
__global__ void fill_random(T *out, int64_t size, uint64_t seed, uint64_t draw,
                            const uint64_t *state) {
  constexpr int N = sizeof(lc_random_block) / sizeof(T);
  int64_t first = lc_thread_number() * N;
  lc_await_predecessor();
  if (first >= size) return;
  if (state) {
    seed += state[0];
    draw += state[1];
  }
  lc_random_block bits = lc_philox(seed, draw, (uint64_t)lc_thread_number());
  lc_random_block numbers = sizeof(T) == sizeof(float) ? lc_random_singles(bits, Normal)
                                                       : lc_random_doubles(bits, Normal);
  lc_pack<T, N> pack;
  memcpy(&pack, &numbers, sizeof pack);
  lc_store_pack(out + first, pack, size - first >= N, size - first);
}

template <class T> static cudaError_t launch_random(lc_gpu *gpu, const lc_command *command) {
  int64_t size = command->shape.dim[0];
  const uint64_t *state =
      command->count > 1 ? (const uint64_t *)command->operands[1].data : nullptr;
  auto kernel = command->as.random.normal ? fill_random<T, true> : fill_random<T, false>;
  return lc_launch_each(gpu, kernel, lc_ceil_div(size, sizeof(lc_random_block) / sizeof(T)),
                        (T *)command->operands[0].data, size, command->as.random.seed,
                        command->as.random.draw, state);
}

cudaError_t lc_gpu_random(lc_gpu *gpu, const lc_command *command) {
  return command->operands[0].dtype == LC_FLOAT32 ? launch_random<float>(gpu, command)
                                                  : launch_random<double>(gpu, command);
}
