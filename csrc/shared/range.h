/* Evenly spaced integers, for C and nvcc. */
#ifndef LC_SHARED_RANGE_H
#define LC_SHARED_RANGE_H

#include "shared/dtype.h"

/* Value i is first + i * step. */
typedef struct {
  lc_scalar first, step;
  uint64_t remainder; /* the step has this many size - 1ths more */
} lc_range;

LC_INLINE void lc_store_range(const lc_range *range, int64_t size, void *out, lc_dtype dtype,
                              int64_t i) {
  uint64_t carried = range->remainder == 0
                         ? 0
                         : (uint64_t)(__extension__(unsigned __int128) range->remainder *
                                      (uint64_t)i / (uint64_t)(size - 1));
  int64_t value = (int64_t)(range->first.u + (uint64_t)i * range->step.u + carried);
  if (dtype == LC_FLOAT64) lc_store_float(out, dtype, i, (double)value);
  else if (dtype == LC_FLOAT32) lc_store_single(out, dtype, i, (float)value);
  else if (lc_is_half(dtype))
    lc_store_single(out, dtype, i, lc_integer_to_odd_single((uint64_t)value, true));
  else lc_store_integer(out, dtype, i, value);
}

#endif
