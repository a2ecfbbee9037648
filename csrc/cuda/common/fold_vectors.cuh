/* Folding rows of vectors, at one speed whatever their lengths. A thread goes down one column of a
   strip of LC_STRIP vectors. It finishes the rows that lie inside, and leaves a summary of those
   that cross the edges. nvcc and NVRTC both compile this header. */
#ifndef LC_FOLD_VECTORS_CUH
#define LC_FOLD_VECTORS_CUH

#include "cuda/common/fold_rows.cuh"

/* The totals up to a strip's first end, and since its last. */
template <class Total> struct lc_edges { Total lead, open; };

struct lc_strip_column {
  int64_t start, end, column;
};

/* In this walk, `columns` counts the vectors and `rows` the elements of one. */
LC_DEVICE lc_strip_column lc_strip_column_of(const lc_walk &walk, unsigned block) {
  int64_t strip = (int64_t)block * LC_TILE_THREADS + threadIdx.x,
          column = lc_divide(strip, walk.rows);
  return {strip * LC_STRIP, lc_min((strip + 1) * LC_STRIP, walk.columns), column};
}

/* Takes the column's values from `first` on. */
template <lc_fold_kind Kind, class In>
LC_DEVICE void lc_fold_strip_column(const lc_tiling &work, int64_t inner,
                                    lc_strip_column own_column, int64_t first,
                                    const lc_pack<In, LC_PER_THREAD> &values, lc_total<Kind> &open,
                                    void *summaries) {
  using total = lc_total<Kind>;
  auto *edges =
      (lc_edges<total> *)summaries + own_column.start / LC_STRIP * inner + own_column.column;
  unsigned ends = lc_ends_from(work.index, first), left = (1 << LC_PER_THREAD) - 1;
  total lifted[LC_PER_THREAD];
#pragma unroll
  for (int k = 0; k < LC_PER_THREAD; k++)
    lifted[k] = total::lift(work.fold, values.at[k], first + k);
  auto add = [&](unsigned chosen) {
#pragma unroll
    for (int k = 0; k < LC_PER_THREAD; k++)
      if (chosen >> k & 1) open = open + lifted[k];
  };
  if (ends) {
    int64_t rank = lc_rank_at(&work.index, first),
            lead = own_column.start > 0 ? lc_rank_at(&work.index, own_column.start) : -1;
    for (; ends; ends &= ends - 1, rank++) {
      unsigned through = ends ^ (ends - 1);
      add(left & through);
      if (rank == lead) edges->lead = open;
      else lc_finish_row(work, rank, open, inner, own_column.column);
      left &= ~through;
      open = total::identity();
    }
    add(left);
  } else {
    add(~0u);
  }
  if (first + LC_PER_THREAD >= own_column.end && summaries) edges->open = open;
}

#endif
