#include "cuda/common/draw.cuh"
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

/* `out` is a new array, and so aligned. */
template <class T, bool Normal>
__global__ void fill_random(T *out, int64_t size, lc_draw draw, const void *state) {
  int64_t first = lc_thread_number() * LC_VEC4;
  lc_await_predecessor();
  if (first < size)
    lc_store_pack(out + first, lc_draw_vec4<T>(draw, state, Normal, first), size - first >= LC_VEC4,
                  size - first);
}

cudaError_t lc_gpu_draw(lc_gpu *gpu, const lc_command *command) {
  const lc_program *program = &command->as.program;
  const lc_operand *state = &command->operands[1], *out = state + 1;
  int64_t size = command->shape.dim[0];
  auto launch = [&](auto zero) {
    using T = decltype(zero);
    auto kernel = program->steps->compute ? fill_random<T, LC_IS_FLOAT(T)> : fill_random<T, false>;
    return lc_launch_each(gpu, kernel, lc_ceil_div(size, LC_VEC4), (T *)out->data, size,
                          program->details->draw, (const void *)state->data);
  };
  return out->dtype == LC_FLOAT32   ? launch(float())
         : out->dtype == LC_FLOAT64 ? launch(double())
                                    : launch(int64_t());
}
