/* A step of Adam. One launch serves many arrays, each with its own run of blocks. */
#include "cuda/kernels/launch.cuh"

#define MOST_ARRAYS 64 /* that fit a kernel's parameters */
#define TURNS 4

struct step {
  struct {
    char *data[LC_ADAM_OPERANDS];
    int64_t size;
    unsigned first_block, column;
  } arrays[MOST_ARRAYS];
  const char *factors;
  int64_t columns;
  int count;
};

template <class T> struct decays { T kept[2], added[2], eps; };

template <class Stored, class T>
__global__ void __launch_bounds__(LC_BLOCK) adam(const __grid_constant__ step s, decays<T> d) {
  int own = 0;
  for (int half = MOST_ARRAYS / 2; half > 0; half /= 2)
    if (own + half < s.count && s.arrays[own + half].first_block <= blockIdx.x) own += half;
  const auto &array = s.arrays[own];
  auto *parameters = (Stored *)array.data[LC_PARAMETER];
  auto *gradients = (const Stored *)array.data[LC_GRADIENT];
  T *means = (T *)array.data[LC_FIRST_MOMENT], *squares = (T *)array.data[LC_SECOND_MOMENT],
    *masters = (T *)array.data[LC_MASTER];
  int64_t first = (int64_t)(blockIdx.x - array.first_block) * LC_BLOCK * TURNS + threadIdx.x;
  lc_await_predecessor();
  const T *factors = (const T *)s.factors + array.column;
  T kept = factors[LC_KEPT_SHARE * s.columns], size = factors[LC_STEP_SIZE * s.columns],
    correction = factors[LC_ROOT_CORRECTION * s.columns];
  T p[TURNS], g[TURNS], m[TURNS], v[TURNS];
#pragma unroll
  for (int k = 0; k < TURNS; k++) {
    int64_t i = lc_min(first + k * LC_BLOCK, array.size - 1);
    p[k] = lc_cast_one<T>(parameters[i]), g[k] = lc_cast_one<T>(gradients[i]);
    m[k] = means[i], v[k] = squares[i];
    if constexpr (lc_stores_half<Stored>) {
      T master = masters[i];
      p[k] = lc_cast_one<T>(lc_cast_one<Stored>(master)) == p[k] ? master : p[k];
    }
  }
#pragma unroll
  for (int k = 0; k < TURNS; k++) {
    int64_t i = first + k * LC_BLOCK;
    if (i >= array.size) break;
    T mean = means[i] = m[k] * d.kept[0] + g[k] * d.added[0];
    T square = squares[i] = v[k] * d.kept[1] + g[k] * g[k] * d.added[1];
    T next = p[k] * kept - mean * size / (sqrt(square) / correction + d.eps);
    parameters[i] = lc_cast_one<Stored>(next);
    if constexpr (lc_stores_half<Stored>) masters[i] = next;
  }
}

template <class Stored, class T> static cudaError_t launch(lc_gpu *gpu, const lc_command *command) {
  const double *betas = command->as.adam.betas;
  decays<T> d = {
      {(T)betas[0], (T)betas[1]}, {(T)(1 - betas[0]), (T)(1 - betas[1])}, (T)command->as.adam.eps};
  const lc_operand *next = command->operands + 1, *end = command->operands + command->count;
  cudaError_t status = cudaSuccess;
  while (!status && next < end) {
    step s = {{}, command->operands->data, command->shape.dim[0]};
    unsigned blocks = 0;
    for (; s.count < MOST_ARRAYS && next < end; next += LC_ADAM_OPERANDS) {
      auto &array = s.arrays[s.count++] = {{}, next->stride[0], blocks, (unsigned)next->value.i};
      for (int k = 0; k < LC_ADAM_OPERANDS; k++) array.data[k] = next[k].data;
      blocks += (unsigned)lc_ceil_div(array.size, LC_BLOCK * TURNS);
    }
    status = lc_launch(gpu, adam<Stored, T>, blocks, LC_BLOCK, s, d);
  }
  return status;
}

cudaError_t lc_gpu_adam(lc_gpu *gpu, const lc_command *command) {
  switch (command->operands[1].dtype) {
  case LC_FLOAT16: return launch<lc_float16, float>(gpu, command);
  case LC_BFLOAT16: return launch<lc_bfloat16, float>(gpu, command);
  case LC_FLOAT32: return launch<float, float>(gpu, command);
  default: return launch<double, double>(gpu, command);
  }
}
