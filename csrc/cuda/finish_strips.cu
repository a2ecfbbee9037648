/* What ends a fold of rows of vectors. */
#include "cuda/carry.cuh"
#include "cuda/fold.cuh"

static_assert(sizeof(lc_edges<lc_total<LC_ARGMAX_FLOAT>>) == 2 * sizeof(lc_accumulator),
              "see lc_fold_scratch");

struct store_row {
  lc_tiling work;
  int64_t inner;

  template <lc_fold_kind Kind>
  __device__ void operator()(int64_t rank, int64_t column, lc_total<Kind> total) const {
    lc_finish_row(work, rank, total, inner, column);
  }
};

cudaError_t lc_gpu_finish_strips(lc_gpu *gpu, const lc_folding_job *job) {
  int64_t inner = job->three.dim[2];
  return lc_with_fold(job->fold, [&](auto kind, auto) {
    return lc_carry(gpu, job->index, (lc_edges<lc_total<decltype(kind)::value>> *)job->scratch,
                    inner, LC_STRIP, store_row{{job->fold, job->index, job->results}, inner});
  });
}
