/* Folding rows, at one speed whatever their lengths.

   The values are cut into equal tiles. A tile finishes the rows that lie inside it, and leaves a
   summary of those that cross its edges. A small second kernel carries these from tile to tile.
   Nothing is atomic and nothing depends on timing, so results repeat bit for bit.
   nvcc and NVRTC both compile this header. */
#ifndef LC_FOLD_ROWS_CUH
#define LC_FOLD_ROWS_CUH

#include "cuda/common/single_totals.cuh"

/* The total since the last row ended, over a segment of values. */
template <lc_fold_kind Kind> struct lc_segment {
  lc_total<Kind> open;
  int ends;

  __device__ lc_segment operator+(const lc_segment &later) const {
    return {later.ends ? later.open : open + later.open, ends + later.ends};
  }
};

template <lc_fold_kind Kind> struct lc_summary {
  lc_segment<Kind> whole;
  lc_total<Kind> lead; /* up to the tile's first end */
};

struct lc_tiling {
  lc_fold fold;
  lc_row_index index;
  void *out;
  int64_t tiles;
};

/* Bit k is set if value `first + k` ends its row. `first` is a multiple of Count. */
template <int Count = LC_PER_THREAD>
LC_DEVICE unsigned lc_ends_from(const lc_row_index &index, int64_t first) {
  if (first >= index.size) return 0;
  if (index.offsets)
    return (unsigned)(index.words[first >> 6].ends >> (first & 63)) & (~0u >> (32 - Count));
  unsigned ends = 0;
  int64_t limit = lc_min(Count, index.size - first);
  for (int64_t k = index.length - 1 - (index.rows > 1 ? first % index.length : first); k < limit;
       k += index.length)
    ends |= 1u << k;
  return ends;
}

template <lc_fold_kind Kind>
LC_DEVICE void lc_finish_row(const lc_tiling &work, int64_t rank, lc_total<Kind> total,
                             int64_t inner = 1, int64_t column = 0) {
  int64_t row = lc_row_of_rank(&work.index, rank), start = 0, count = 0;
  if (LC_FOLDS_INDEX(Kind) || work.fold.mean) {
    start = lc_row_start(&work.index, row);
    count = lc_row_start(&work.index, row + 1) - start;
  }
  total.store(work.fold, start, count, work.out, row * inner + column);
}

LC_DEVICE int64_t lc_first_of_thread(unsigned tile) {
  return tile * LC_ROW_TILE + threadIdx.x * LC_PER_THREAD;
}

/* A warp may instead take its values as neighbouring vec4s in each turn, which is fewer requests to
   the cache, and then transpose them. */
LC_DEVICE int64_t lc_first_in_turn(unsigned tile, int turn) {
  return lc_first_of_thread(tile) - threadIdx.x % LC_WARP * (LC_PER_THREAD - LC_VEC4) +
         turn * LC_WARP * LC_VEC4;
}

/* The whole block calls it, with room for a tile of values. */
template <class In>
LC_DEVICE void lc_transpose_warp(lc_pack<In, LC_PER_THREAD> &values, void *room) {
  constexpr int TURNS = LC_PER_THREAD / LC_VEC4;
  unsigned lane = threadIdx.x % LC_WARP;
  auto *own = (lc_vec4<In> *)&values, *shared = (lc_vec4<In> *)room + (threadIdx.x - lane) * TURNS;
  auto across_banks = [](unsigned vec4) { return vec4 ^ vec4 / 8 % TURNS; };
#pragma unroll
  for (int turn = 0; turn < TURNS; turn++) shared[across_banks(turn * LC_WARP + lane)] = own[turn];
  __syncwarp();
#pragma unroll
  for (int turn = 0; turn < TURNS; turn++) own[turn] = shared[across_banks(lane * TURNS + turn)];
  __syncthreads();
}

template <lc_fold_kind Kind>
LC_DEVICE lc_segment<Kind> lc_from_below(lc_segment<Kind> own, int step) {
  auto up = [&](unsigned word) { return __shfl_up_sync(~0u, word, step); };
  return {lc_shuffled(own.open, up), (int)up(own.ends)};
}

/* The warp's segments up to this thread's, and with it. */
template <lc_fold_kind Kind> LC_DEVICE lc_segment<Kind> lc_scan_warp(lc_segment<Kind> own) {
#pragma unroll
  for (int step = 1; step < LC_WARP; step *= 2) {
    lc_segment<Kind> earlier = lc_from_below(own, step);
    if (threadIdx.x % LC_WARP >= step) own = earlier + own;
  }
  return own;
}

/* What comes before this thread's segment, in a tile of two warps. */
template <lc_fold_kind Kind>
LC_DEVICE lc_segment<Kind> lc_scan_tile(lc_segment<Kind> own, lc_segment<Kind> &whole,
                                        lc_segment<Kind> *warps) {
  int lane = threadIdx.x % LC_WARP;
  own = lc_scan_warp(own);
  if (lane == LC_WARP - 1) warps[threadIdx.x / LC_WARP] = own;
  lc_segment<Kind> before = lc_from_below(own, 1);
  if (lane == 0) before = {lc_total<Kind>::identity(), 0};
  __syncthreads();
  whole = warps[0] + warps[1];
  return threadIdx.x < LC_WARP ? before : warps[0] + before;
}

/* Rows that end in the tile wait in `finished`, in order, so that they can be written side by
   side. */
template <lc_fold_kind Kind, class In>
LC_DEVICE void lc_fold_tile(const lc_tiling &work, const lc_pack<In, LC_PER_THREAD> &values,
                            unsigned tile, lc_summary<Kind> *summaries, lc_total<Kind> *finished,
                            lc_segment<Kind> *warps) {
  using total = lc_total<Kind>;
  int64_t start = tile * LC_ROW_TILE, first = lc_first_of_thread(tile);
  unsigned ends = lc_ends_from(work.index, first);
  int64_t first_rank = lc_rank_at(&work.index, start);
  int first_slot = ends ? (int)(lc_rank_at(&work.index, first) - first_rank) : 0, slot = first_slot;

  total open = total::identity();
  /* Arithmetic limits this kernel, and inside a long row a warp can do without half of it. */
  if (__any_sync(~0u, ends)) {
#pragma unroll
    for (int k = 0; k < LC_PER_THREAD; k++) {
      open = open + total::lift(work.fold, values.at[k], first + k);
      if (ends >> k & 1) {
        finished[slot++] = open;
        open = total::identity();
      }
    }
  } else {
#pragma unroll
    for (int k = 0; k < LC_PER_THREAD; k++)
      open = open + total::lift(work.fold, values.at[k], first + k);
  }
  lc_segment<Kind> whole, before = lc_scan_tile<Kind>({open, slot - first_slot}, whole, warps);
  if (ends) finished[first_slot] = before.open + finished[first_slot];
  __syncthreads();

  if (threadIdx.x == 0 && work.tiles > 1)
    summaries[tile] = {whole, whole.ends ? finished[0] : total::identity()};
  /* Only in the first tile is the first row sure to be complete. */
  for (int i = threadIdx.x + (tile > 0); i < whole.ends; i += LC_TILE_THREADS)
    lc_finish_row(work, first_rank + i, finished[i]);
}

#endif
