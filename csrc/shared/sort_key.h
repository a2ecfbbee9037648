/* The order that sorts follow, for C, nvcc and NVRTC. */
#ifndef LC_SORT_KEY_H
#define LC_SORT_KEY_H

#include "shared/dtype.h"

/* What turns an element's bits into its key: an unsigned number, as wide as the dtype, that orders
   as the element does. Both zeros are equal, and every NaN is greatest. */
typedef struct {
  uint64_t all, sign, flip;
  uint64_t minus, greatest; /* a float's sign, and its infinity; for integers, no bits and all */
} lc_key_rule;

LC_INLINE lc_key_rule lc_key_rule_for(lc_dtype dtype, bool descending) {
  uint64_t all = ~(uint64_t)0 >> ((64 - 8 * lc_width(dtype)) & 63), sign = all ^ (all >> 1);
  int fraction = (lc_dtype_describe(dtype).digits - 1) & 63;
  lc_key_rule rule = {all, lc_is_unsigned(dtype) ? 0 : sign, descending ? all : 0,
                      lc_is_float(dtype) ? sign : 0,
                      lc_is_float(dtype) ? all >> 1 >> fraction << fraction : all};
  return rule;
}

/* Computes in the unsigned type T, which is faster if it is narrow, and needs no branch. */
#define LC_KEY(T, bits, rule) \
  (((((bits) & (T)(rule).minus ? 0 - (bits) : (bits) ^ (T)(rule).sign) | \
     (0 - (T)(((bits) & ~(T)(rule).sign) > (T)(rule).greatest))) & \
    (T)(rule).all) ^ \
   (T)(rule).flip)

LC_INLINE uint64_t lc_sort_key(const void *data, lc_dtype dtype, int64_t index, bool descending) {
  lc_key_rule rule = lc_key_rule_for(dtype, descending);
  uint64_t bits = (uint64_t)lc_load_integer(data, lc_bits_dtype(dtype), index);
  return LC_KEY(uint64_t, bits, rule);
}

/* What a put does with the value that is there. */
typedef enum { LC_REPLACE, LC_ADD_TO, LC_KEEP_LEAST, LC_KEEP_GREATEST } lc_merge;

/* Whether a put of the least, or of the greatest, replaces what is held. NaN wins either way. */
LC_INLINE bool lc_displaces(const void *given, const void *held, lc_dtype dtype, bool least) {
  if (!lc_is_float(dtype))
    return lc_sort_key(given, dtype, 0, !least) < lc_sort_key(held, dtype, 0, !least);
  double x = lc_load_float(given, dtype, 0), y = lc_load_float(held, dtype, 0);
  return y == y && (x != x || (least ? x < y : x > y));
}

#endif
