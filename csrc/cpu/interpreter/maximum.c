#include "cpu/interpreter/maximum.h"

#define LANE_BYTES 128 /* enough vectors that none waits for the one before */
/* gcc makes no vectors of a short loop that it has unrolled whole. */
#define EACH_LANE _Pragma("GCC unroll 4") for (int k = 0; k < LANES; k++)
#define EACH_HALF _Pragma("GCC unroll 5") for (int half = LANES / 2; half > 0; half /= 2)
#define GREATER(a, b) ((a) > (b) ? (a) : (b))

/* One pass finds the greatest value, and only if that is a new one does another look for it. The
   lanes begin with the last values, so that none are left over. */
#define DEFINE_FIND(name, T, Mask) \
  LC_WIDELY_VECTORIZED static int name(const T *values, int count, T sign, T held) { \
    enum { LANES = LANE_BYTES / sizeof(T) }; \
    T tops[LANES], top; \
    Mask nans[LANES], has_nan = 0, is_here = 0; \
    int last = count - LANES, place = 0; \
    EACH_LANE { \
      tops[k] = values[last + k] * sign; \
      nans[k] = -(Mask)(tops[k] != tops[k]); \
    } \
    for (int i = 0; i < last; i += LANES) { \
      EACH_LANE { \
        T value = values[i + k] * sign; \
        tops[k] = GREATER(tops[k], value); \
        nans[k] |= -(Mask)(value != value); \
      } \
    } \
    EACH_LANE has_nan |= nans[k]; \
    while (has_nan && !isnan(values[place])) place++; \
    if (has_nan) return place; \
    EACH_HALF { \
      for (int k = 0; k < half; k++) tops[k] = GREATER(tops[k], tops[k + half]); \
    } \
    if (tops[0] <= held) return -1; \
    for (top = tops[0] * sign; place < last; place += LANES) { \
      EACH_LANE is_here |= -(Mask)(values[place + k] == top); \
      if (is_here) break; \
    } \
    Mask first = LANES; \
    place = place < last ? place : last; \
    EACH_LANE { \
      Mask own = k | (-(Mask)(values[place + k] != top) & LANES); \
      first = own < first ? own : first; \
    } \
    return place + (int)first; \
  }
DEFINE_FIND(find_single, float, int32_t)
DEFINE_FIND(find_double, double, int64_t)

int lc_find_greatest(const void *values, lc_dtype dtype, int count, bool negated, double held) {
  int sign = negated ? -1 : 1, place = -1;
  if (count * lc_width(dtype) >= LANE_BYTES && !isnan(held))
    return dtype == LC_FLOAT32 ? find_single(values, count, (float)sign, (float)held)
                               : find_double(values, count, sign, held);
  for (int i = 0; i < count && !isnan(held); i++) {
    double value = lc_load_float(values, dtype, i) * sign;
    if (value <= held) continue;
    held = value;
    place = i;
  }
  return place;
}
