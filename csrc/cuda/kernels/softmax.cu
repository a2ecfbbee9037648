/* The softmax of jagged rows. The rows that cross the edge of a tile are weighed first, and then
   each tile reads its values once and does the rest on the chip. */
#include <cfloat>

#include "cuda/kernels/segment_carry.cuh"

#define EACH 8
#define TILE (EACH * LC_BLOCK)
#define WARPS (LC_BLOCK / LC_WARP)

/* Some values' greatest, and their sum of exp(value - top). A finite top keeps -inf from giving
   NaN. */
struct mass {
  double top, sum;

  LC_DEVICE mass identity() { return {-DBL_MAX, 0}; }

  __device__ mass operator+(mass other) const {
    mass high = top < other.top ? other : *this, low = top < other.top ? *this : other;
    return {high.top, high.sum + (low.sum == 0 ? 0 : low.sum * exp(low.top - high.top))};
  }
};

struct weighing {
  lc_row_index index;
  int64_t tiles;
  lc_edges<mass> *edges;
  mass *rows;          /* of those that cross, by the tile in which they end */
  int64_t *last_tiles; /* that tile for the row that is open at each one's end, or -1 */

  __device__ void operator()(int64_t rank, int64_t, mass whole) const {
    rows[(index.offsets[lc_row_of_rank(&index, rank) + 1] - 1) / TILE] = whole;
  }
};

template <class T> constexpr T LOWEST = sizeof(T) == 4 ? -FLT_MAX : -DBL_MAX;

/* A warp takes one edge of a tile. */
template <class T> __global__ void weigh_edges(const __grid_constant__ weighing job, const T *in) {
  const lc_row_index &index = job.index;
  int64_t warp = lc_thread_number() / LC_WARP, tile = warp / 2, start = tile * TILE,
          stop = lc_min(start + TILE, index.size);
  bool is_open = warp % 2;
  lc_await_predecessor();
  if (tile >= job.tiles) return;
  int64_t row = lc_row_at(&index, is_open ? stop - 1 : start), end = index.offsets[row + 1],
          first = lc_max(start, index.offsets[row]);
  int count = (end > stop) == is_open ? (int)(lc_min(end, stop) - first) : 0;
  T top = LOWEST<T>, sum = 0;
  for (int i = threadIdx.x % LC_WARP; i < count; i += EACH * LC_WARP) {
    T values[EACH], higher = top;
#pragma unroll
    for (int k = 0; k < EACH; k++)
      values[k] = i + k * LC_WARP < count ? in[first + i + k * LC_WARP] : -INFINITY;
    for (T value : values) higher = fmax(higher, value);
    sum *= exp(top - higher);
    top = higher;
    for (T value : values) sum += exp(value - top);
  }
  T own = top;
  for (int step = 1; step < LC_WARP; step *= 2) top = fmax(top, __shfl_xor_sync(~0u, top, step));
  sum *= exp(own - top);
  for (int step = 1; step < LC_WARP; step *= 2) sum += __shfl_xor_sync(~0u, sum, step);
  if (threadIdx.x % LC_WARP > 0) return;
  (is_open ? job.edges[tile].open : job.edges[tile].lead) = {top, sum};
  if (is_open) job.last_tiles[tile] = end > stop ? (end - 1) / TILE : -1;
}

/* A thread's place among the rows of its tile, which are numbered from 0. */
struct seat {
  unsigned ends;
  int first_row;

  __device__ int row(int k) const { return first_row + __popc(ends & ((1 << k) - 1)); }
};

/* Leaves in `totals` the total of each row that ends in the tile, of its values there. It does not
   wait for the last of them to be written. */
template <class T, class Combine>
LC_DEVICE void total_rows(const T *values, seat own, T none, Combine combine, T *totals) {
  __shared__ T open_after[WARPS];
  __shared__ bool has_ends[WARPS];
  int lane = threadIdx.x % LC_WARP, warp = threadIdx.x / LC_WARP, row = own.first_row;
  T open = none;
#pragma unroll
  for (int k = 0; k < EACH; k++) {
    open = combine(open, values[k]);
    if (own.ends >> k & 1) totals[row++] = open, open = none;
  }
  unsigned enders = __ballot_sync(~0u, own.ends), so_far = enders << (LC_WARP - 1 - lane);
  int reach = so_far ? __clz(so_far) : lane;
#pragma unroll
  for (int step = 1; step < LC_WARP; step *= 2) {
    T earlier = __shfl_up_sync(~0u, open, step);
    if (step <= reach) open = combine(earlier, open);
  }
  if (lane == LC_WARP - 1) open_after[warp] = open, has_ends[warp] = enders;
  T before = __shfl_up_sync(~0u, open, 1);
  __syncthreads();
  if (!own.ends) return;
  if (lane == 0) before = none;
  for (bool more = so_far << 1 == 0; more && warp-- > 0; more = !has_ends[warp])
    before = combine(open_after[warp], before);
  totals[own.first_row] = combine(before, totals[own.first_row]);
}

template <class T>
__global__ void __launch_bounds__(LC_BLOCK)
    normalise(const __grid_constant__ weighing job, const T *in, T *out) {
  __shared__ T tops[TILE + 1], sums[TILE + 1];
  const lc_row_index &index = job.index;
  /* Backwards, since the last tiles are still in the cache. */
  int64_t tile = job.tiles - 1 - blockIdx.x, first = tile * TILE + threadIdx.x * EACH,
          count = index.size - first;
  lc_await_predecessor();
  auto values = lc_load_pack<EACH>(in + first, count >= EACH && (uintptr_t)in % 16 == 0, count);
  seat own = {};
  if (count > 0)
    own = {(unsigned)(index.words[first >> 6].ends >> (first & 63)) & ((1 << EACH) - 1),
           (int)(lc_rank_at(&index, first) - lc_rank_at(&index, tile * TILE))};
  bool ends_lead = tile > 0 && own.ends && own.first_row == 0,
       leaves_open = threadIdx.x == LC_BLOCK - 1 && count > EACH && !(own.ends >> (EACH - 1));
  mass lead = ends_lead ? job.rows[tile] : mass(),
       open = leaves_open ? job.rows[job.last_tiles[tile]] : mass();

  total_rows(
      values.at, own, LOWEST<T>, [](T a, T b) { return fmax(a, b); }, tops);
  if (ends_lead) tops[0] = (T)lead.top;
  if (leaves_open) tops[own.row(EACH)] = (T)open.top;
  __syncthreads();
#pragma unroll
  for (int k = 0; k < EACH; k++) values.at[k] = exp(values.at[k] - tops[own.row(k)]);
  total_rows(
      values.at, own, (T)0, [](T a, T b) { return a + b; }, sums);
  if (ends_lead) sums[0] = (T)lead.sum;
  if (leaves_open) sums[own.row(EACH)] = (T)open.sum;
  __syncthreads();
#pragma unroll
  for (int k = 0; k < EACH; k++) values.at[k] /= sums[own.row(k)];
  lc_store_pack(out + first, values, count >= EACH, count);
}

size_t lc_gpu_softmax_scratch(const lc_command *command) {
  return lc_ceil_div(command->index.size, TILE) *
         (sizeof(lc_edges<mass>) + sizeof(mass) + sizeof(int64_t));
}

template <class T> static cudaError_t softmax(lc_gpu *gpu, const lc_command *command) {
  const T *in = (const T *)command->operands[1].data;
  weighing job = {command->index, lc_ceil_div(command->index.size, TILE),
                  (lc_edges<mass> *)command->scratch};
  job.rows = (mass *)(job.edges + job.tiles);
  job.last_tiles = (int64_t *)(job.rows + job.tiles);
  cudaError_t status = job.tiles > 1
                           ? lc_launch_each(gpu, weigh_edges<T>, job.tiles * 2 * LC_WARP, job, in)
                           : cudaSuccess;
  if (!status) status = lc_carry(gpu, job.index, job.edges, 1, TILE, job);
  return status ? status
                : lc_launch(gpu, normalise<T>, (unsigned)job.tiles, LC_BLOCK, job, in,
                            (T *)command->operands[0].data);
}

cudaError_t lc_gpu_softmax_rows(lc_gpu *gpu, const lc_command *command) {
  return (command->operands[1].dtype == LC_FLOAT32 ? softmax<float> : softmax<double>)(gpu,
                                                                                       command);
}
