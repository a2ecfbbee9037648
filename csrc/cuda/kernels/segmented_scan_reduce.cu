/* Folds of contiguous rows, running sums and products, and the carry that ends any fold of rows. */
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>

#include "cuda/common/fold_rows.cuh"
#include "cuda/kernels/fold_dispatch.cuh"

#define CARRY_THREADS 512
#define MAX_CARRY_BLOCKS 128

static_assert(sizeof(lc_summary<LC_ARGMAX_DOUBLE>) == 3 * sizeof(lc_accumulator),
              "see lc_fold_scratch");

struct combine {
  template <class T> __device__ T operator()(const T &earlier, const T &later) const {
    return earlier + later;
  }
};

template <class In>
LC_DEVICE lc_pack<In, LC_PER_THREAD> load(const In *in, int64_t first, int64_t size) {
  return lc_load_pack<LC_PER_THREAD>(
      in + first, first + LC_PER_THREAD <= size && (uintptr_t)in % 16 == 0, size - first);
}

template <lc_fold_kind Kind, int Threads>
using segment_scan = cub::BlockScan<lc_segment<Kind>, Threads, cub::BLOCK_SCAN_WARP_SCANS>;

template <lc_fold_kind Kind, class In>
__global__ void __launch_bounds__(LC_TILE_THREADS)
    fold_tiles(const __grid_constant__ lc_tiling work, const In *in, lc_summary<Kind> *summaries) {
  __shared__ lc_total<Kind> finished[LC_ROW_TILE];
  __shared__ lc_segment<Kind> warps[2];
  lc_await_predecessor();
  lc_fold_tile(work, load(in, lc_first_of_thread(blockIdx.x), work.index.size), blockIdx.x,
               summaries, finished, warps);
}

/* A block takes a run of tiles. The row that is open at its start is folded afresh, from the tile
   in which it began, so that blocks need not wait for each other. */
template <lc_fold_kind Kind>
__global__ void __launch_bounds__(CARRY_THREADS)
    carry(const __grid_constant__ lc_tiling work, lc_summary<Kind> *summaries, int64_t per_block) {
  using total = lc_total<Kind>;
  __shared__ total inherited;
  int64_t first = blockIdx.x * per_block, end = lc_min(first + per_block, work.tiles);
  lc_await_predecessor();
  total open = total::identity();
#pragma unroll 8
  for (int64_t tile =
           lc_row_start(&work.index, lc_row_at(&work.index, first * LC_ROW_TILE)) / LC_ROW_TILE +
           threadIdx.x;
       tile < first; tile += CARRY_THREADS)
    open = open + summaries[tile].whole.open;
  open = cub::BlockReduce<total, CARRY_THREADS>().Reduce(open, combine());
  if (threadIdx.x == 0) inherited = open;
  __syncthreads();

  for (open = inherited; first < end; first += CARRY_THREADS) {
    int64_t tile = first + threadIdx.x;
    lc_segment<Kind> own = tile < end ? summaries[tile].whole
                                      : lc_segment<Kind>{total::identity(), 0},
                     before, whole;
    segment_scan<Kind, CARRY_THREADS>().ExclusiveScan(own, before, {open, 0}, combine(), whole);
    open = (lc_segment<Kind>{open, 0} + whole).open;
    if (!work.out && tile < end) summaries[tile].lead = before.open;
    if (work.out && own.ends && tile > 0)
      lc_finish_row(work, lc_rank_at(&work.index, tile * LC_ROW_TILE),
                    before.open + summaries[tile].lead);
    __syncthreads();
  }
}

template <lc_fold_kind Kind, class In>
__global__ void __launch_bounds__(LC_TILE_THREADS)
    scan_tiles(const __grid_constant__ lc_tiling work, const In *in,
               const lc_summary<Kind> *summaries) {
  using total = lc_total<Kind>;
  using Out = std::conditional_t<LC_IS_FLOAT(In), In, int64_t>;
  /* Backwards, since the last tiles are still in the cache. */
  int64_t tile = work.tiles - 1 - blockIdx.x, start = tile * LC_ROW_TILE,
          first = start + threadIdx.x * LC_PER_THREAD;
  lc_await_predecessor();
  lc_pack<In, LC_PER_THREAD> values = load(in, first, work.index.size);
  unsigned ends = lc_ends_from(work.index, first);
  lc_segment<Kind> own = {total::identity(), ends != 0},
                   before = {tile > 0 ? summaries[tile].lead : total::identity(), 0};
#pragma unroll
  for (int k = 0; k < LC_PER_THREAD; k++)
    if (ends >> k == 0) own.open = own.open + total::lift(work.fold, values.at[k], 0);
  segment_scan<Kind, LC_TILE_THREADS>().ExclusiveScan(own, before, before, combine());

  constexpr lc_dtype OUT = !LC_IS_FLOAT(In) ? LC_INT64 : sizeof(In) == 4 ? LC_FLOAT32 : LC_FLOAT64;
  const lc_fold running = {Kind, work.fold.from, OUT};
  Out sums[LC_PER_THREAD];
  total open = before.open;
#pragma unroll
  for (int k = 0; k < LC_PER_THREAD; k++) {
    open = open + total::lift(work.fold, values.at[k], 0);
    open.store(running, 0, 0, sums, k);
    if (ends >> k & 1) open = total::identity();
  }
  cub::BlockStore<Out, LC_TILE_THREADS, LC_PER_THREAD, cub::BLOCK_STORE_WARP_TRANSPOSE>().Store(
      (Out *)work.out + start, sums, (int)lc_min(LC_ROW_TILE, work.index.size - start));
}

static lc_tiling tiling_for(const lc_folding_job *job) {
  return {job->fold, job->index, job->results, lc_ceil_div(job->index.size, LC_ROW_TILE)};
}

cudaError_t lc_gpu_fold_rows(lc_gpu *gpu, const lc_folding_job *job, const void *in) {
  lc_tiling work = tiling_for(job);
  return lc_with_fold(job->fold, [&](auto kind, auto tag) {
    constexpr lc_fold_kind Kind = decltype(kind)::value;
    using In = LC_TYPE_OF(tag);
    return lc_launch(gpu, fold_tiles<Kind, In>, (unsigned)work.tiles, LC_TILE_THREADS, work,
                     (const In *)in, (lc_summary<Kind> *)job->scratch);
  });
}

cudaError_t lc_gpu_finish_rows(lc_gpu *gpu, const lc_folding_job *job) {
  lc_tiling work = tiling_for(job);
  int64_t per_block = lc_ceil_div(work.tiles, MAX_CARRY_BLOCKS * CARRY_THREADS) * CARRY_THREADS;
  return lc_with_fold(job->fold, [&](auto kind, auto) {
    constexpr lc_fold_kind Kind = decltype(kind)::value;
    return lc_launch(gpu, carry<Kind>, (unsigned)lc_ceil_div(work.tiles, per_block), CARRY_THREADS,
                     work, (lc_summary<Kind> *)job->scratch, per_block);
  });
}

cudaError_t lc_gpu_scan_rows(lc_gpu *gpu, const lc_command *command) {
  const void *in = command->operands[1].data;
  lc_folding_job summing = {command->as.fold, {}, command->index, nullptr, command->scratch};
  lc_tiling work = tiling_for(&summing);
  cudaError_t status = work.tiles > 1 ? lc_gpu_fold_rows(gpu, &summing, in) : cudaSuccess;
  if (!status && work.tiles > 1) status = lc_gpu_finish_rows(gpu, &summing);
  if (status) return status;
  work.out = command->operands[0].data;
  auto scan = [&](auto kind, auto tag) {
    constexpr lc_fold_kind Kind = decltype(kind)::value;
    using In = LC_TYPE_OF(tag);
    return lc_launch(gpu, scan_tiles<Kind, In>, (unsigned)work.tiles, LC_TILE_THREADS, work,
                     (const In *)in, (const lc_summary<Kind> *)command->scratch);
  };
  lc_dtype from = work.fold.from;
  switch (work.fold.kind) {
  case LC_SUM_SINGLE: return lc_with_input<LC_SUM_SINGLE>(from, scan);
  case LC_SUM_DOUBLE: return lc_with_input<LC_SUM_DOUBLE>(from, scan);
  case LC_PROD_SINGLE: return lc_with_input<LC_PROD_SINGLE>(from, scan);
  case LC_PROD_DOUBLE: return lc_with_input<LC_PROD_DOUBLE>(from, scan);
  case LC_PROD_INTEGER: return lc_with_input<LC_PROD_INTEGER>(from, scan);
  default: return lc_with_input<LC_SUM_INTEGER>(from, scan);
  }
}
