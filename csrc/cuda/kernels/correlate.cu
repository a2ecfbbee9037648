#include <utility>

#include "cuda/kernels/launch.cuh"

constexpr int RUN = 16, TAPS = 8;

template <class T> LC_DEVICE T multiply_add(T a, T b, T c) {
  if constexpr (LC_IS_FLOAT(T)) return fma(a, b, c);
  else return a * b + c;
}

/* Adds so many taps of each of `columns` columns. A tap that is not finite must not meet the zeros
   outside the array, but most runs lie `Within` it, and need not ask. */
template <bool Within, class T>
LC_DEVICE void add_products(T *sums, const lc_correlation &c, const T *in, const T *taps, int count,
                            int64_t columns, unsigned inside) {
  for (int64_t dx = 0; dx < columns; dx++) {
    const T *value = in + dx, *tap = taps + dx;
    T values[RUN + TAPS - 1], weights[TAPS];
#pragma unroll
    for (int i = 0; i < RUN + TAPS - 1; i++, value += c.in[2])
      values[i] = (Within && i < RUN) || inside >> i & 1 ? *value : 0;
#pragma unroll
    for (int k = 0; k < TAPS; k++, tap += c.taps[2]) weights[k] = k < count ? *tap : 0;
#pragma unroll
    for (int k = 0; k < TAPS; k++) {
      if (k >= count) break;
#pragma unroll
      for (int i = 0; i < RUN; i++)
        if (Within || inside >> (k + i) & 1)
          sums[i] = multiply_add(weights[k], values[k + i], sums[i]);
    }
  }
}

/* A thread sums a run of results down a column, so that each value it loads meets several taps. */
template <class T>
__global__ void correlate(T *out, const T *in, const T *taps, const bool *wanted, lc_correlation c,
                          int64_t depth, int64_t height, int64_t width) {
  int64_t line = lc_thread_number() / width, x = lc_thread_number() - line * width,
          runs = lc_ceil_div(height, RUN), z = line / runs, y = (line - z * runs) * RUN;
  lc_await_predecessor();
  if (z >= depth) return;
  int64_t front = z + c.start[0], top = y + c.start[1], left = x + c.start[2];
  T sums[RUN] = {};
  bool is_wanted = !wanted;
  for (int i = 0; wanted && i < RUN && y + i < height; i++)
    is_wanted |= wanted[(z * height + y + i) * width + x];
  for (int64_t dz = lc_max(0, -front); is_wanted && dz < lc_min(c.taps[0], c.in[0] - front); dz++) {
    for (int64_t dy = lc_max(0, -top - RUN) / TAPS * TAPS; dy < lc_min(c.taps[1], c.in[1] - top);
         dy += TAPS) {
      int count = (int)lc_min(TAPS, c.taps[1] - dy),
          first = (int)lc_min(lc_max(-top - dy, 0), RUN + TAPS),
          end = (int)lc_max(lc_min(c.in[1] - top - dy, RUN + count - 1), 0);
      unsigned inside = ((1u << end) - 1) >> first << first;
      int64_t dx = lc_max(0, -left), columns = lc_min(c.taps[2], c.in[2] - left) - dx;
      const T *column = in + ((front + dz) * c.in[1] + top + dy) * c.in[2] + left + dx,
              *column_of_taps = taps + (dz * c.taps[1] + dy) * c.taps[2] + dx;
      if (first == 0 && end == RUN + count - 1)
        add_products<true>(sums, c, column, column_of_taps, count, columns, inside);
      else add_products<false>(sums, c, column, column_of_taps, count, columns, inside);
    }
  }
#pragma unroll
  for (int i = 0; i < RUN; i++)
    if (y + i < height) out[(z * height + y + i) * width + x] = sums[i];
}

cudaError_t lc_gpu_correlate(lc_gpu *gpu, const lc_command *command) {
  const lc_operand *operands = command->operands;
  lc_correlation c = command->as.correlation;
  lc_shape shape = command->shape;
  /* A single row is as good as a column. */
  if (c.in[1] == 1 && c.taps[1] == 1)
    for (int64_t *three : {shape.dim, c.in, c.taps, c.start}) std::swap(three[1], three[2]);
  const int64_t *dim = shape.dim;
  auto launch = [&](auto zero) {
    using T = decltype(zero);
    return lc_launch_each(gpu, correlate<T>, dim[0] * lc_ceil_div(dim[1], RUN) * dim[2],
                          (T *)operands[0].data, (T *)operands[1].data, (T *)operands[2].data,
                          (const bool *)(command->count > 3 ? operands[3].data : nullptr), c,
                          dim[0], dim[1], dim[2]);
  };
  return operands->dtype == LC_FLOAT32   ? launch(0.0f)
         : operands->dtype == LC_FLOAT64 ? launch(0.0)
                                         : launch(uint64_t());
}
