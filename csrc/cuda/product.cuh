/* Small matrix products, which can share a launch with the work around them. */
#ifndef LC_PRODUCT_CUH
#define LC_PRODUCT_CUH

#include "cuda/gpu.h"
#include "cuda/quad.cuh"

/* Copies a block of a factor to shared memory, with the dimension that is summed over last. */
template <class T>
LC_DEVICE void lc_stage_factor(T (*to)[LC_PRODUCT_DEPTH + 1], const T *from, int64_t side_stride,
                               int64_t depth_stride, int sides, int depth) {
#pragma unroll
  for (int i = threadIdx.x, turn = 0; turn < LC_PRODUCT_SIDE * LC_PRODUCT_DEPTH / LC_BLOCK;
       turn++, i += LC_BLOCK) {
    int side = depth_stride == 1 ? i / LC_PRODUCT_DEPTH : i % LC_PRODUCT_SIDE,
        k = depth_stride == 1 ? i % LC_PRODUCT_DEPTH : i / LC_PRODUCT_SIDE;
    to[side][k] = side < sides && k < depth ? from[side * side_stride + k * depth_stride] : T();
  }
}

/* A thread for each element of a square of the result. */
template <class T>
LC_DEVICE void lc_multiply_block(const lc_walk &walk, const lc_port &out, const lc_port &a,
                                 const lc_port &b, unsigned block, T *room) {
  auto *left = (T(*)[LC_PRODUCT_DEPTH + 1]) room, *right = left + LC_PRODUCT_SIDE;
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
    __syncthreads();
#pragma unroll 8
    for (int k = 0; k < depth; k++) sum = fma(left[y][k], right[x][k], sum);
    __syncthreads();
  }
  if (top + y < rows && first + x < columns) ((T *)out.data)[(top + y) * columns + first + x] = sum;
}

#endif
