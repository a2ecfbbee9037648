/* Finishes the rows that cross strips. Each round joins the summaries of FAN_IN strips into that of
   one longer strip, in the place of the first, until one strip is left. */
#ifndef LC_SEGMENT_CARRY_CUH
#define LC_SEGMENT_CARRY_CUH

#include "cuda/common/fold_vectors.cuh"
#include "cuda/kernels/launch.cuh"

#define LC_FAN_IN 8

/* Strips are `length` long, and their summaries `pitch` apart. The first one's lead is finished. */
template <class Total, class Finish>
__global__ void lc_join_strips(lc_row_index index, lc_edges<Total> *edges, int64_t inner,
                               int64_t length, int64_t pitch,
                               const __grid_constant__ Finish finish) {
  int64_t group = lc_thread_number(), column = lc_divide(group, inner),
          start = group * LC_FAN_IN * length;
  lc_await_predecessor();
  if (start >= index.size) return;
  edges += group * LC_FAN_IN * pitch + column;
  lc_edges<Total> parts[LC_FAN_IN], whole = {Total::identity(), Total::identity()};
  int64_t ranks[LC_FAN_IN + 1];
#pragma unroll
  for (int k = 0; k <= LC_FAN_IN; k++) {
    bool exists = start + k * length < index.size;
    ranks[k] = exists ? lc_rank_at(&index, start + k * length) : -1;
    if (exists && k < LC_FAN_IN) parts[k] = edges[k * pitch];
  }
#pragma unroll
  for (int k = 0; k < LC_FAN_IN; k++) {
    if (ranks[k] < 0) break;
    if (ranks[k] != ranks[k + 1]) {
      if (group > 0 && ranks[k] == ranks[0]) whole.lead = whole.open + parts[k].lead;
      else if (group > 0 || k > 0) finish(ranks[k], column, whole.open + parts[k].lead);
      whole.open = Total::identity();
    }
    whole.open = whole.open + parts[k].open;
  }
  *edges = whole;
}

/* Calls finish(rank, column, total) for each row that holds the first value of a later strip. */
template <class Total, class Finish>
static cudaError_t lc_carry(lc_gpu *gpu, const lc_row_index &index, lc_edges<Total> *edges,
                            int64_t inner, int64_t length, Finish finish) {
  cudaError_t status = cudaSuccess;
  for (int64_t pitch = inner; !status && length < index.size;
       pitch *= LC_FAN_IN, length *= LC_FAN_IN)
    status = lc_launch_each(gpu, lc_join_strips<Total, Finish>,
                            lc_ceil_div(index.size, length * LC_FAN_IN) * inner, index, edges,
                            inner, length, pitch, finish);
  return status;
}

#endif
