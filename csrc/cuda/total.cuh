/* What the kernels that fold share. */
#ifndef LC_TOTAL_CUH
#define LC_TOTAL_CUH

#include "cuda/launch.cuh"

/* An lc_accumulator without the part that its kind does not use, which saves registers, shuffles
   and memory. */
template <lc_fold_kind Kind> struct alignas(LC_FOLDS_INDEX(Kind) ? 16 : 8) lc_total {
  uint64_t words[LC_FOLDS_INDEX(Kind) ? 2 : 1];

  LC_DEVICE lc_total from(lc_accumulator full) {
    lc_total total = {{full.value.u}};
    if constexpr (LC_FOLDS_INDEX(Kind)) total.words[1] = (uint64_t)full.at;
    return total;
  }

  LC_DEVICE lc_total identity() { return from(lc_fold_identity(Kind)); }

  __device__ lc_accumulator full() const {
    return {{words[0]}, (int64_t)words[LC_FOLDS_INDEX(Kind)]};
  }

  /* Combines, whatever the kind. */
  __device__ lc_total operator+(lc_total later) const {
    return from(lc_fold_combine(Kind, full(), later.full()));
  }

  /* Integers are loaded by width alone, and get their sign here. */
  template <class In> LC_DEVICE lc_total lift(const lc_fold &fold, In value, int64_t at) {
    lc_scalar wide;
    if constexpr (LC_IS_FLOAT(In)) wide.f = value;
    else wide.i = fold.from_signed ? (std::make_signed_t<In>)value : (int64_t)value;
    return from(lc_fold_lift(Kind, &fold, wide, at));
  }

  LC_DEVICE lc_total lift(const lc_fold &, lc_total partial, int64_t) { return partial; }
};

#define LC_LARGEST_TOTAL sizeof(lc_accumulator)

struct lc_combine {
  template <class T> __device__ T operator()(const T &earlier, const T &later) const {
    return earlier + later;
  }
};

template <lc_fold_kind Kind> using lc_kind_tag = std::integral_constant<lc_fold_kind, Kind>;

/* Calls body(kind, tag) with the type that the fold's input is loaded as. */
template <lc_fold_kind Kind, class Body>
static cudaError_t lc_with_input(lc_dtype dtype, Body body) {
  if constexpr (!LC_FOLDS_FLOATS(Kind))
    return lc_with_width(lc_width(dtype), [&](auto tag) { return body(lc_kind_tag<Kind>(), tag); });
  else
    return dtype == LC_FLOAT32 ? body(lc_kind_tag<Kind>(), lc_tag<float>())
                               : body(lc_kind_tag<Kind>(), lc_tag<double>());
}

template <class Body> static cudaError_t lc_with_fold(const lc_fold &fold, Body body) {
#define LC_CASE_FOLD(kind, ...) \
  case kind: return lc_with_input<kind>(fold.from, body);
  switch (fold.kind) { LC_FOLD_KINDS(LC_CASE_FOLD) }
  return cudaErrorInvalidValue;
}

#endif
