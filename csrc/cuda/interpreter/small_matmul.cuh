/* Small matrix products, which can share a launch with the work around them. */
#ifndef LC_SMALL_MATMUL_CUH
#define LC_SMALL_MATMUL_CUH

#include "cuda/common/async_copy.cuh"
#include "cuda/common/vec4.cuh"
#include "cuda/runtime/gpu.h"

/* Copies a block of a factor to shared memory, with the dimension that is summed over last. */
template <class T>
LC_DEVICE void lc_stage_factor(T (*to)[LC_PRODUCT_PITCH], const T *from, int64_t side_stride,
                               int64_t depth_stride, int sides, int depth) {
  constexpr int TURNS = LC_PRODUCT_SIDE * LC_PRODUCT_DEPTH / LC_BLOCK;
  bool along = depth_stride == 1;
  int side = along ? threadIdx.x / LC_PRODUCT_DEPTH : threadIdx.x % LC_PRODUCT_SIDE,
      k = along ? threadIdx.x % LC_PRODUCT_DEPTH : threadIdx.x / LC_PRODUCT_SIDE,
      side_step = along ? LC_PRODUCT_SIDE / TURNS : 0,
      k_step = along ? 0 : LC_PRODUCT_DEPTH / TURNS;
  int64_t step = side_step * side_stride + k_step * depth_stride;
  from += side * side_stride + k * depth_stride;
#pragma unroll
  for (int turn = 0; turn < TURNS; turn++, side += side_step, k += k_step, from += step) {
    if (side < sides && k < depth) lc_fetch(to[side][k], from);
    else to[side][k] = 0;
  }
}

/* A thread for each element of a square of the result. */
template <class T>
LC_DEVICE void lc_multiply_block(const lc_walk &walk, const lc_accessor &out, const lc_accessor &a,
                                 const lc_accessor &b, unsigned block, T *room) {
  auto *left = (T(*)[LC_PRODUCT_PITCH])room, *right = left + LC_PRODUCT_SIDE;
  int rows = (int)walk.rows, columns = (int)walk.columns,
      across = (columns + LC_PRODUCT_SIDE - 1) / LC_PRODUCT_SIDE;
  int top = block / across * LC_PRODUCT_SIDE, first = block % across * LC_PRODUCT_SIDE,
      y = threadIdx.x / LC_PRODUCT_SIDE, x = threadIdx.x % LC_PRODUCT_SIDE;
  T sum = 0;
  for (int done = 0; done < walk.count; done += LC_PRODUCT_DEPTH) {
    int depth = (int)lc_min(LC_PRODUCT_DEPTH, walk.count - done);
    lc_stage_factor(left, (const T *)a.data + top * a.stride[0] + done * a.stride[1], a.stride[0],
                    a.stride[1], rows - top, depth);
    lc_stage_factor(right, (const T *)b.data + first * b.stride[1] + done * b.stride[0],
                    b.stride[1], b.stride[0], columns - first, depth);
    lc_await_fetches();
    __syncthreads();
#pragma unroll 4
    for (int k = 0; k < depth; k += LC_VEC4) {
      lc_vec4<T> row = (lc_vec4<T> &)left[y][k], column = (lc_vec4<T> &)right[x][k];
      for (int i = 0; i < LC_VEC4; i++) sum = fma(row.at[i], column.at[i], sum);
    }
    __syncthreads();
  }
  if (top + y < rows && first + x < columns) ((T *)out.data)[(top + y) * columns + first + x] = sum;
}

#endif
