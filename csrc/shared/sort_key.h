/* The order that sorts follow, for C and nvcc. */
#ifndef LC_SORT_KEY_H
#define LC_SORT_KEY_H

#include "shared/dtype.h"

/* An unsigned number, as wide as the dtype, that orders as the element does: both zeros are
   equal, and every NaN is greatest. */
LC_INLINE uint64_t lc_sort_key(const void *data, lc_dtype dtype, int64_t index, bool descending) {
  uint64_t all = ~(uint64_t)0 >> ((64 - 8 * lc_width(dtype)) & 63), sign = all ^ (all >> 1), key;
  if (lc_is_float(dtype)) {
    double value = lc_load_float(data, dtype, index);
    key = (uint64_t)lc_load_integer(data, lc_bits_dtype(dtype), index);
    key = value != value ? all : value < 0 ? ~key : key | sign;
  } else {
    key = (uint64_t)lc_load_integer(data, dtype, index) ^ (lc_is_unsigned(dtype) ? 0 : sign);
  }
  return (descending ? ~key : key) & all;
}

/* Whether a put of the least, or of the greatest, replaces what is held. NaN wins either way. */
LC_INLINE bool lc_displaces(const void *given, const void *held, lc_dtype dtype, bool least) {
  if (!lc_is_float(dtype))
    return lc_sort_key(given, dtype, 0, !least) < lc_sort_key(held, dtype, 0, !least);
  double x = lc_load_float(given, dtype, 0), y = lc_load_float(held, dtype, 0);
  return y == y && (x != x || (least ? x < y : x > y));
}

#endif
