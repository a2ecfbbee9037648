/* Reductions and running sums of rows, at one speed whatever their lengths.

   The values are cut into equal tiles. A tile finishes the rows that lie inside it, and leaves a
   summary of those that cross its edges. A small second kernel carries these from tile to tile.
   Nothing is atomic and nothing depends on timing, so results repeat bit for bit. */
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>

#include "cuda/total.cuh"

#define THREADS 64
#define PER_THREAD 16
#define TILE (THREADS * PER_THREAD)
#define CARRY_THREADS 512
#define MAX_CARRY_BLOCKS 128

/* The total since the last row ended, over a stretch of values. */
template <lc_fold_kind Kind> struct stretch {
  lc_total<Kind> open;
  int ends;

  __device__ stretch operator+(const stretch &later) const {
    return {later.ends ? later.open : open + later.open, ends + later.ends};
  }
};

template <lc_fold_kind Kind> struct summary {
  stretch<Kind> whole;
  /* Up to the tile's first end. For a scan, the carry kernel makes it what came before the tile. */
  lc_total<Kind> lead;
};

struct job {
  lc_fold fold;
  lc_row_index index;
  void *out; /* null while summarising for a scan */
  int64_t tiles;
};

/* Bit k is set if value `first + k` ends its row. */
LC_DEVICE unsigned ends_from(const lc_row_index &index, int64_t first) {
  if (first >= index.size) return 0;
  if (index.offsets)
    return (unsigned)(index.words[first >> 6].ends >> (first & 63)) & ((1 << PER_THREAD) - 1);
  unsigned ends = 0;
  int64_t limit = lc_min(PER_THREAD, index.size - first);
  for (int64_t k = index.length - 1 - (index.rows > 1 ? first % index.length : first); k < limit;
       k += index.length)
    ends |= 1 << k;
  return ends;
}

template <class In>
LC_DEVICE lc_pack<In, PER_THREAD> load(const In *in, int64_t first, int64_t size) {
  return lc_load_pack<PER_THREAD>(in + first, first + PER_THREAD <= size && (uintptr_t)in % 16 == 0,
                                  size - first);
}

template <lc_fold_kind Kind>
LC_DEVICE void finish_row(const job &work, int64_t rank, lc_total<Kind> total) {
  int64_t row = lc_row_of_rank(&work.index, rank), start = 0, count = 0;
  if (LC_FOLDS_INDEX(Kind) || work.fold.mean) {
    start = lc_row_start(&work.index, row);
    count = lc_row_start(&work.index, row + 1) - start;
  }
  lc_fold_store(Kind, &work.fold, total.full(), start, count, work.out, row);
}

template <lc_fold_kind Kind, int Threads>
using stretch_scan = cub::BlockScan<stretch<Kind>, Threads, cub::BLOCK_SCAN_WARP_SCANS>;

template <lc_fold_kind Kind, class In>
__global__ void __launch_bounds__(THREADS)
    fold_tiles(const __grid_constant__ job work, const In *in, summary<Kind> *summaries) {
  using total = lc_total<Kind>;
  /* Rows that end here wait in order, so that they can be written side by side. */
  __shared__ total finished[TILE];
  int64_t start = (int64_t)blockIdx.x * TILE, first = start + threadIdx.x * PER_THREAD;
  lc_await_predecessor();
  lc_pack<In, PER_THREAD> values = load(in, first, work.index.size);
  unsigned ends = ends_from(work.index, first);
  int64_t first_rank = lc_rank_at(&work.index, start);
  int first_slot = ends ? (int)(lc_rank_at(&work.index, first) - first_rank) : 0, slot = first_slot;

  total open = total::identity();
  /* Arithmetic limits this kernel, and inside a long row a warp can do without half of it. */
  if (__any_sync(~0u, ends)) {
#pragma unroll
    for (int k = 0; k < PER_THREAD; k++) {
      open = open + total::lift(work.fold, values.at[k], first + k);
      if (ends >> k & 1) {
        finished[slot++] = open;
        open = total::identity();
      }
    }
  } else {
#pragma unroll
    for (int k = 0; k < PER_THREAD; k++)
      open = open + total::lift(work.fold, values.at[k], first + k);
  }
  stretch<Kind> before, whole;
  stretch_scan<Kind, THREADS>().ExclusiveScan({open, slot - first_slot}, before,
                                              {total::identity(), 0}, lc_combine(), whole);
  if (ends) finished[first_slot] = before.open + finished[first_slot];
  __syncthreads();

  if (threadIdx.x == 0 && work.tiles > 1)
    summaries[blockIdx.x] = {whole, whole.ends ? finished[0] : total::identity()};
  /* Only in the first tile is the first row sure to be complete. */
  for (int i = threadIdx.x + (blockIdx.x > 0); work.out && i < whole.ends; i += THREADS)
    finish_row(work, first_rank + i, finished[i]);
}

/* A block takes a run of tiles. The row that is open at its start is folded afresh, from the tile
   in which it began, so that blocks need not wait for each other. */
template <lc_fold_kind Kind>
__global__ void __launch_bounds__(CARRY_THREADS)
    carry(const __grid_constant__ job work, summary<Kind> *summaries, int64_t per_block) {
  using total = lc_total<Kind>;
  __shared__ total inherited;
  int64_t first = blockIdx.x * per_block, end = lc_min(first + per_block, work.tiles);
  lc_await_predecessor();
  total open = total::identity();
#pragma unroll 8
  for (int64_t tile =
           lc_row_start(&work.index, lc_row_at(&work.index, first * TILE)) / TILE + threadIdx.x;
       tile < first; tile += CARRY_THREADS)
    open = open + summaries[tile].whole.open;
  open = cub::BlockReduce<total, CARRY_THREADS>().Reduce(open, lc_combine());
  if (threadIdx.x == 0) inherited = open;
  __syncthreads();

  for (open = inherited; first < end; first += CARRY_THREADS) {
    int64_t tile = first + threadIdx.x;
    stretch<Kind> own = tile < end ? summaries[tile].whole : stretch<Kind>{total::identity(), 0},
                  before, whole;
    stretch_scan<Kind, CARRY_THREADS>().ExclusiveScan(own, before, {open, 0}, lc_combine(), whole);
    open = (stretch<Kind>{open, 0} + whole).open;
    if (!work.out && tile < end) summaries[tile].lead = before.open;
    if (work.out && own.ends && tile > 0)
      finish_row(work, lc_rank_at(&work.index, tile * TILE), before.open + summaries[tile].lead);
    __syncthreads();
  }
}

template <lc_fold_kind Kind, class In>
__global__ void __launch_bounds__(THREADS)
    scan_tiles(const __grid_constant__ job work, const In *in, const summary<Kind> *summaries) {
  using total = lc_total<Kind>;
  using Out = std::conditional_t<LC_IS_FLOAT(In), In, int64_t>;
  /* Backwards, since the last tiles are still in the cache. */
  int64_t tile = work.tiles - 1 - blockIdx.x, start = tile * TILE,
          first = start + threadIdx.x * PER_THREAD;
  lc_await_predecessor();
  lc_pack<In, PER_THREAD> values = load(in, first, work.index.size);
  unsigned ends = ends_from(work.index, first);
  stretch<Kind> own = {total::identity(), ends != 0},
                before = {tile > 0 ? summaries[tile].lead : total::identity(), 0};
#pragma unroll
  for (int k = 0; k < PER_THREAD; k++)
    if (ends >> k == 0) own.open = own.open + total::lift(work.fold, values.at[k], 0);
  stretch_scan<Kind, THREADS>().ExclusiveScan(own, before, before, lc_combine());

  Out sums[PER_THREAD];
  total open = before.open;
#pragma unroll
  for (int k = 0; k < PER_THREAD; k++) {
    open = open + total::lift(work.fold, values.at[k], 0);
    sums[k] = LC_IS_FLOAT(In) ? (Out)open.full().value.f : (Out)open.full().value.i;
    if (ends >> k & 1) open = total::identity();
  }
  cub::BlockStore<Out, THREADS, PER_THREAD, cub::BLOCK_STORE_WARP_TRANSPOSE>().Store(
      (Out *)work.out + start, sums, (int)lc_min(TILE, work.index.size - start));
}

size_t lc_gpu_rows_scratch(int64_t size) {
  return size > TILE ? (size_t)lc_ceil_div(size, TILE) * sizeof(summary<LC_ARGMAX_FLOAT>) : 0;
}

static job job_for(const lc_command *command, void *out) {
  return {command->as.fold, command->index, out, lc_ceil_div(command->index.size, TILE)};
}

template <lc_fold_kind Kind, class In>
static cudaError_t fold(lc_gpu *gpu, const lc_command *command, void *out) {
  job work = job_for(command, out);
  auto *summaries = (summary<Kind> *)command->scratch;
  cudaError_t status = lc_launch(gpu, fold_tiles<Kind, In>, (unsigned)work.tiles, THREADS, work,
                                 (const In *)command->operands[1].data, summaries);
  if (status || work.tiles == 1) return status;
  int64_t per_block = lc_ceil_div(work.tiles, MAX_CARRY_BLOCKS * CARRY_THREADS) * CARRY_THREADS;
  return lc_launch(gpu, carry<Kind>, (unsigned)lc_ceil_div(work.tiles, per_block), CARRY_THREADS,
                   work, summaries, per_block);
}

cudaError_t lc_gpu_fold_rows(lc_gpu *gpu, const lc_command *command) {
  return lc_with_fold(command->as.fold, [&](auto kind, auto tag) {
    return fold<decltype(kind)::value, LC_TYPE_OF(tag)>(gpu, command, command->operands[0].data);
  });
}

cudaError_t lc_gpu_scan_rows(lc_gpu *gpu, const lc_command *command) {
  job work = job_for(command, command->operands[0].data);
  auto scan = [&](auto kind, auto tag) {
    constexpr lc_fold_kind Kind = decltype(kind)::value;
    using In = LC_TYPE_OF(tag);
    cudaError_t status = work.tiles > 1 ? fold<Kind, In>(gpu, command, nullptr) : cudaSuccess;
    return status ? status
                  : lc_launch(gpu, scan_tiles<Kind, In>, (unsigned)work.tiles, THREADS, work,
                              (const In *)command->operands[1].data,
                              (const summary<Kind> *)command->scratch);
  };
  lc_dtype from = work.fold.from;
  return lc_is_float(from) ? lc_with_input<LC_SUM_FLOAT>(from, scan)
                           : lc_with_input<LC_SUM_INTEGER>(from, scan);
}
