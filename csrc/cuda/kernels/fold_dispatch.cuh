/* Helpers for the kernels that fold, and their launchers. */
#ifndef LC_FOLD_DISPATCH_CUH
#define LC_FOLD_DISPATCH_CUH

#include "cuda/common/single_totals.cuh"
#include "cuda/kernels/launch.cuh"

template <lc_fold_kind Kind> using lc_kind_tag = std::integral_constant<lc_fold_kind, Kind>;

struct lc_combine {
  template <class T> __device__ T operator()(const T &earlier, const T &later) const {
    return earlier + later;
  }
};

/* Calls body(kind, tag) with the type that the fold's input is loaded as. */
template <lc_fold_kind Kind, class Body>
static cudaError_t lc_with_input(lc_dtype dtype, Body body) {
  if constexpr (!LC_FOLDS_FLOATS(Kind))
    return lc_with_width(lc_width(dtype), [&](auto tag) { return body(lc_kind_tag<Kind>(), tag); });
  else if constexpr (LC_INPUTS_OF(Kind) == LC_OF_SINGLES)
    return body(lc_kind_tag<Kind>(), lc_tag<float>());
  else return body(lc_kind_tag<Kind>(), lc_tag<double>());
}

template <class Body> static cudaError_t lc_with_fold(const lc_fold &fold, Body body) {
#define LC_CASE_FOLD(kind, ...) \
  case kind: return lc_with_input<kind>(fold.from, body);
  switch (fold.kind) { LC_FOLD_KINDS(LC_CASE_FOLD) }
  return cudaErrorInvalidValue;
}

#endif
