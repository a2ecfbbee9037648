/* The totals of float32, which need no float64: those of maxima on any GPU, and those of sums and
   products on one that is slow at it. nvcc and NVRTC both compile this header. */
#ifndef LC_SINGLE_TOTALS_CUH
#define LC_SINGLE_TOTALS_CUH

#include "cuda/common/total.cuh"

/* A compiled program is told, since it has to agree with the built-in kernels. */
#ifndef LC_FOLDS_IN_PAIRS
#define LC_FOLDS_IN_PAIRS LC_IS_SLOW_AT_DOUBLES(__CUDA_ARCH__ / 10)
#endif

/* The bits of the result, by way of float64. */
template <lc_fold_kind Kind>
__device__ __noinline__ int64_t lc_finish_in_double(lc_total<Kind> total, lc_dtype to, bool mean,
                                                    int64_t count) {
  lc_scalar result = {0};
  lc_fold fold = {Kind, LC_FLOAT32, to, 0, mean};
  lc_fold_store(Kind, &fold, total.full(), 0, count, &result, 0);
  return result.i;
}

LC_DEVICE float lc_flipped(const lc_fold &fold, float value) {
  return lc_single_of(lc_bits_of(value) ^ (uint32_t)(fold.flip >> 32));
}

template <> struct lc_total<LC_MAX_SINGLE> {
  float most;

  LC_DEVICE lc_total identity() { return {-INFINITY}; }
  LC_DEVICE lc_total lift(const lc_fold &fold, float value, int64_t) {
    return {lc_flipped(fold, value)};
  }
  __device__ lc_total operator+(lc_total later) const { return {LC_GREATER(most, later.most)}; }
  __device__ lc_accumulator full() const { return lc_float_total(most, 0); }

  __device__ void store(const lc_fold &fold, int64_t, int64_t, void *out, int64_t index) const {
    lc_total result = {lc_flipped(fold, most)};
    if (fold.to != LC_FLOAT64) lc_store_single(out, fold.to, index, result.most);
    else ((int64_t *)out)[index] = lc_finish_in_double(result, LC_FLOAT64, false, 0);
  }
};

template <> struct alignas(16) lc_total<LC_ARGMAX_SINGLE> {
  int64_t place;
  float most;

  LC_DEVICE lc_total identity() { return {INT64_MAX, -INFINITY}; }
  LC_DEVICE lc_total lift(const lc_fold &fold, float value, int64_t at) {
    return {at, lc_flipped(fold, value)};
  }

  __device__ lc_total operator+(lc_total other) const {
    bool stays = LC_STAYS_GREATEST(most, place, other.most, other.place);
    return {stays ? place : other.place, stays ? most : other.most};
  }

  __device__ void store(const lc_fold &, int64_t start, int64_t, void *out, int64_t index) const {
    ((int64_t *)out)[index] = place - start + 1;
  }
};

#if LC_FOLDS_IN_PAIRS

template <> struct alignas(8) lc_total<LC_SUM_SINGLE> {
  lc_pair sum;

  LC_DEVICE lc_total identity() { return {}; }
  LC_DEVICE lc_total lift(const lc_fold &, float value, int64_t) { return {lc_term(value)}; }
  __device__ lc_total operator+(lc_total later) const { return {lc_add_pairs(sum, later.sum)}; }
  __device__ lc_accumulator full() const { return lc_float_total(lc_pair_to_double(sum), 0); }

  __device__ void store(const lc_fold &fold, int64_t, int64_t count, void *out,
                        int64_t index) const {
    if (fold.to == LC_FLOAT64)
      ((int64_t *)out)[index] = lc_finish_in_double(*this, LC_FLOAT64, fold.mean, count);
    else
      lc_store_single(out, fold.to, index,
                      lc_mean_of_pair(sum, fold.mean ? count : 1, fold.to != LC_FLOAT32));
  }
};

template <> struct alignas(8) lc_total<LC_SQUARES_SINGLE> {
  lc_pair sum;

  LC_DEVICE lc_total identity() { return {}; }
  LC_DEVICE lc_total lift(const lc_fold &, float value, int64_t) { return {lc_square_term(value)}; }
  __device__ lc_total operator+(lc_total later) const { return {lc_add_pairs(sum, later.sum)}; }
  __device__ lc_accumulator full() const { return lc_float_total(lc_pair_to_double(sum), 0); }

  /* One step of Newton's method gives the root its low part. */
  __device__ void store(const lc_fold &fold, int64_t, int64_t, void *out, int64_t index) const {
    if (fold.to == LC_FLOAT64 || lc_is_boxed(sum))
      return lc_store_integer(out, fold.to, index, lc_finish_in_double(*this, fold.to, false, 0));
    float root = sqrtf(sum.high),
          rest = root == 0 ? 0 : (fmaf(-root, root, sum.high) + sum.low) * (0.5f / root);
    lc_store_single(out, fold.to, index,
                    lc_round_pair(lc_renormalize(root, rest), fold.to != LC_FLOAT32));
  }
};

/* The exponent, of 2, keeps the pair where the product of two such is in range. */
template <> struct alignas(16) lc_total<LC_PROD_SINGLE> {
  lc_pair factor;
  int64_t exponent;

  LC_DEVICE lc_total scaled(float high, float low, int64_t exponent) {
    if (__builtin_expect(!(fabsf(high) >= 0x1p-30f && fabsf(high) <= 0x1p30f), 0)) {
      if (high == 0 || !(fabsf(high) < INFINITY)) return {{high}};
      float scale = lc_single_scale(high);
      high *= scale, low *= scale, exponent += 127 - (int)(lc_bits_of(scale) >> 23);
    }
    return {lc_renormalize(high, low), exponent};
  }

  LC_DEVICE lc_total identity() { return {{1}}; }
  LC_DEVICE lc_total lift(const lc_fold &, float value, int64_t) { return scaled(value, 0, 0); }

  __device__ lc_total operator+(lc_total later) const {
    auto product = lc_extended<float>{factor.high, factor.low} *
                   lc_extended<float>{later.factor.high, later.factor.low};
    return scaled(product.high, product.low, exponent + later.exponent);
  }

  __device__ int shift() const { return (int)lc_max(-2000, lc_min(exponent, 2000)); }

  __device__ lc_accumulator full() const {
    double value = factor.low == 0 ? factor.high : lc_pair_to_double(factor);
    return lc_float_total(ldexp(value, shift()), 0);
  }

  /* Scaling a result that is rounded would round a subnormal twice. */
  __device__ void store(const lc_fold &fold, int64_t, int64_t, void *out, int64_t index) const {
    float result = lc_round_pair(factor, fold.to != LC_FLOAT32);
    if (exponent != 0) result = ldexpf(result, shift());
    if (fold.to == LC_FLOAT64 || (result != 0 && fabsf(result) <= 0x1p-126f))
      lc_store_integer(out, fold.to, index, lc_finish_in_double(*this, fold.to, false, 0));
    else lc_store_single(out, fold.to, index, result);
  }
};

#endif
#endif
