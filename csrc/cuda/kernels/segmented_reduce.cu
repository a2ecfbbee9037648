/* Folds of contiguous rows, and the carry that ends any fold of rows. */
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>

#include "cuda/common/fold_rows.cuh"
#include "cuda/kernels/fold_dispatch.cuh"

#define CARRY_THREADS 512
#define MAX_CARRY_BLOCKS 128

static_assert(sizeof(lc_summary<LC_ARGMAX_DOUBLE>) == 3 * sizeof(lc_accumulator),
              "see lc_fold_scratch");

template <class In>
LC_DEVICE lc_pack<In, LC_PER_THREAD> load(const In *in, int64_t first, int64_t size) {
  return lc_load_pack<LC_PER_THREAD>(
      in + first, first + LC_PER_THREAD <= size && (uintptr_t)in % 16 == 0, size - first);
}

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
  open = cub::BlockReduce<total, CARRY_THREADS>().Reduce(open, lc_combine());
  if (threadIdx.x == 0) inherited = open;
  __syncthreads();

  for (open = inherited; first < end; first += CARRY_THREADS) {
    int64_t tile = first + threadIdx.x;
    lc_segment<Kind> own = tile < end ? summaries[tile].whole
                                      : lc_segment<Kind>{total::identity(), 0},
                     before, whole;
    cub::BlockScan<lc_segment<Kind>, CARRY_THREADS, cub::BLOCK_SCAN_WARP_SCANS>().ExclusiveScan(
        own, before, {open, 0}, lc_combine(), whole);
    open = (lc_segment<Kind>{open, 0} + whole).open;
    if (own.ends && tile > 0)
      lc_finish_row(work, lc_rank_at(&work.index, tile * LC_ROW_TILE),
                    before.open + summaries[tile].lead);
    __syncthreads();
  }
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
