/* Folds of rows of vectors: the commonest, which need no interpreter, and the carry that ends
   any. */
#include "cuda/kernels/fold_dispatch.cuh"
#include "cuda/kernels/segment_carry.cuh"

static_assert(sizeof(lc_edges<lc_total<LC_ARGMAX_DOUBLE>>) == 2 * sizeof(lc_accumulator),
              "see lc_fold_scratch");

struct strips {
  lc_tiling work;
  lc_walk walk;
  lc_accessor loaded, table;
  lc_index_check check;
  int64_t pitch;
  int mode; /* of what is loaded */
  void *summaries;
};

/* It loads the values, unless they are of another type than `In`: then they pick from the table. */
template <lc_fold_kind Kind, class In, class Loaded>
__global__ void __launch_bounds__(LC_TILE_THREADS) fold_strips(const __grid_constant__ strips job) {
  constexpr lc_layout layout = {2, 1};
  const lc_strip_column own_column = lc_strip_column_of(job.walk, blockIdx.x);
  auto open = lc_total<Kind>::identity();
  lc_await_predecessor();
#pragma unroll 1
  for (int64_t first = own_column.start; first < own_column.end; first += LC_PER_THREAD) {
    auto place = [&](int k) {
      return lc_place_at(job.walk, layout, first + k, own_column.column, true);
    };
    lc_vec4<Loaded> loaded[LC_PER_THREAD / LC_VEC4];
    lc_pack<In, LC_PER_THREAD> values;
#pragma unroll
    for (int k = 0; k < LC_PER_THREAD; k += LC_VEC4)
      loaded[k / LC_VEC4] = lc_load<Loaded>(job.walk, layout, job.loaded, job.mode, place(k));
#pragma unroll
    for (int k = 0; k < LC_PER_THREAD; k += LC_VEC4) {
      lc_vec4<In> vec4;
      if constexpr (std::is_same_v<In, Loaded>) vec4 = loaded[k / LC_VEC4];
      else
        vec4 = lc_gather<In>(job.walk, layout, job.table, LC_UNIFORM, place(k), job.check,
                             job.pitch, loaded[k / LC_VEC4]);
      memcpy(&values.at[k], &vec4, sizeof vec4);
    }
    lc_fold_strip_column(job.work, job.walk.rows, own_column, first, values, open, job.summaries);
  }
}

template <lc_fold_kind Kind, class In> static auto kernel_for(lc_dtype loaded) {
  return loaded == LC_INT32   ? fold_strips<Kind, In, int32_t>
         : loaded == LC_INT64 ? fold_strips<Kind, In, int64_t>
                              : fold_strips<Kind, In, In>;
}

cudaError_t lc_gpu_fold_vectors(lc_gpu *gpu, const lc_folding_job *folding,
                                const lc_operand *loaded, const lc_operand *table,
                                const lc_detail *detail) {
  const lc_order order = {0, 1};
  int64_t length = folding->three.dim[1], inner = folding->three.dim[2];
  strips job = {{folding->fold, folding->index, folding->results}, {{2, 1}, 0, inner, length}};
  job.mode = lc_plan_accessor(&job.loaded, loaded, nullptr, &job.walk, order);
  job.summaries = folding->scratch;
  if (table) {
    lc_plan_accessor(&job.table, table, nullptr, &job.walk, order);
    job.check = detail->gather.check;
    job.pitch = detail->gather.pitch;
  }
  auto launch = [&](auto kind, auto tag) {
    return lc_launch(gpu, kernel_for<decltype(kind)::value, LC_TYPE_OF(tag)>(loaded->dtype),
                     lc_strip_blocks(&folding->three), LC_TILE_THREADS, job);
  };
  lc_dtype from = folding->fold.from;
  switch (folding->fold.kind) {
  case LC_SUM_SINGLE: return lc_with_input<LC_SUM_SINGLE>(from, launch);
  case LC_SUM_DOUBLE: return lc_with_input<LC_SUM_DOUBLE>(from, launch);
  case LC_MAX_SINGLE: return lc_with_input<LC_MAX_SINGLE>(from, launch);
  default: return lc_with_input<LC_MAX_DOUBLE>(from, launch);
  }
}

struct store_row {
  lc_tiling work;
  int64_t inner;

  /* Copies of it would make up half of this file's code. */
  template <lc_fold_kind Kind>
  __device__ __noinline__ void operator()(int64_t rank, int64_t column,
                                          lc_total<Kind> total) const {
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
