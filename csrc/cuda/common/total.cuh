/* A fold's total so far. nvcc and NVRTC both compile this header. */
#ifndef LC_TOTAL_CUH
#define LC_TOTAL_CUH

#include "cuda/common/vec4.cuh"
#include "shared/fold.h"

/* An lc_accumulator without the part that its kind does not use, which saves registers, shuffles
   and memory. single_totals.cuh has others, of no greater size, for float32. */
template <lc_fold_kind Kind> constexpr int lc_words = LC_TOTAL_OF(Kind) == LC_VALUE_ALONE ? 1 : 2;
template <lc_fold_kind Kind> struct alignas(8 * lc_words<Kind>) lc_total {
  uint64_t words[lc_words<Kind>];

  LC_DEVICE lc_total from(lc_accumulator full) {
    lc_total total = {{full.value.u}};
    if constexpr (lc_words<Kind> == 2) total.words[1] = (uint64_t)full.tag;
    return total;
  }

  LC_DEVICE lc_total identity() { return from(lc_fold_identity(Kind)); }

  __device__ lc_accumulator full() const {
    /* An exponent that is compared in 32 bits takes one register fewer. */
    constexpr bool is_small = Kind == LC_SUM_DOUBLE || Kind == LC_SQUARES_DOUBLE;
    uint64_t tag = words[lc_words<Kind> - 1];
    return {{words[0]}, is_small ? (int32_t)tag : (int64_t)tag};
  }

  /* Combines, whatever the kind. */
  __device__ lc_total operator+(lc_total later) const {
    return from(lc_fold_combine(Kind, full(), later.full()));
  }

  /* Integers are loaded by width alone, and get their sign here. */
  template <class In> LC_DEVICE lc_total lift(const lc_fold &fold, In value, int64_t at) {
    [[maybe_unused]] constexpr int UNUSED = 64 - 8 * sizeof(In);
    lc_scalar wide;
    if constexpr (LC_IS_FLOAT(In)) wide.f = value;
    else
      wide.i = fold.from_signed ? (int64_t)((uint64_t)value << UNUSED) >> UNUSED : (int64_t)value;
    return from(lc_fold_lift(Kind, &fold, wide, at));
  }

  __device__ void store(const lc_fold &fold, int64_t start, int64_t count, void *out,
                        int64_t index) const {
    lc_fold_store(Kind, &fold, full(), start, count, out, index);
  }
};

/* Passes any record of whole words between the threads of a warp. */
template <class T, class Shuffle> LC_DEVICE T lc_shuffled(T record, Shuffle shuffle) {
  unsigned words[sizeof(T) / 4];
  memcpy(words, &record, sizeof record);
#pragma unroll
  for (int i = 0; i < (int)(sizeof(T) / 4); i++) words[i] = shuffle(words[i]);
  memcpy(&record, words, sizeof record);
  return record;
}

#endif
