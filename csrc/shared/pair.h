/* Sums of float32 for GPUs that are slow at float64. A total is a pair of floats, whose sum has 48
   bits. C, nvcc and NVRTC all compile this header.

   A total that is too large or too small for that is boxed: its 8 bytes hold a double, less 8 bits,
   in such a way that `low` is not finite. That spoils any arithmetic that it enters, as an overflow
   does, so one test of a result says whether to do it again in float64. */
#ifndef LC_PAIR_H
#define LC_PAIR_H

#include <math.h>

#include "shared/dtype.h"

/* Of the GPUs from sm_75 on, only those for data centres do float64 at half the rate of float32. */
#define LC_IS_SLOW_AT_DOUBLES(capability) \
  ((capability) != 80 && (capability) != 90 && (capability) != 100)

/* Below this, `low` would lose bits to underflow. */
#define LC_LEAST_PAIR 0x1p-70f
/* Any count up to this is a float. */
#define LC_MOST_EXACT_COUNT (1 << 24)

/* Unless it is boxed, `high` is the total, rounded. */
typedef struct {
  float high, low;
} lc_pair;

LC_INLINE lc_pair lc_pair_of(float high, float low) {
  lc_pair pair = {high, low};
  return pair;
}

/* For a `low` that may have grown past half a unit of `high`. */
LC_INLINE lc_pair lc_renormalize(float high, float low) {
  float sum = high + low;
  return lc_pair_of(sum, low - (sum - high));
}

LC_INLINE bool lc_is_boxed(lc_pair pair) { return !(fabsf(pair.low) < INFINITY); }

LC_INLINE double lc_pair_to_double(lc_pair pair) {
  if (!lc_is_boxed(pair)) return (double)pair.high + pair.low;
  uint64_t bits = (uint64_t)lc_bits_of(pair.low) << 32 | lc_bits_of(pair.high);
  lc_scalar wide = {bits >> 63 << 63 | bits << 9 >> 1};
  return wide.f;
}

LC_INLINE lc_pair lc_pair_from_double(double value) {
  if (value == 0 || (fabs(value) >= LC_LEAST_PAIR && fabs(value) <= 0x1p127))
    return lc_renormalize((float)value, (float)(value - (float)value));
  lc_scalar size;
  size.f = fabs(value);
  uint64_t bits = (uint64_t)(value < 0) << 63 | (uint64_t)0xff << 55 | (size.u + 0x80) >> 8;
  return lc_pair_of(lc_single_of((uint32_t)bits), lc_single_of((uint32_t)(bits >> 32)));
}

LC_RARE lc_pair lc_add_in_double(lc_pair a, lc_pair b) {
  return lc_pair_from_double(lc_pair_to_double(a) + lc_pair_to_double(b));
}

LC_RARE lc_pair lc_square_in_double(float value) {
  return lc_pair_from_double((double)value * value);
}

LC_RARE float lc_mean_in_double(lc_pair total, int64_t count, bool to_odd) {
  double mean = lc_pair_to_double(total) / (double)count;
  return to_odd ? lc_round_to_odd(mean) : (float)mean;
}

/* Knuth's two-sum finds what the sum of the high parts has lost. */
LC_INLINE lc_pair lc_add_pairs(lc_pair a, lc_pair b) {
  float sum = a.high + b.high, of_b = sum - a.high;
  float lost = (a.high - (sum - of_b)) + (b.high - of_b);
  lc_pair total = lc_renormalize(sum, lost + (a.low + b.low));
  return __builtin_expect(lc_is_boxed(total), 0) ? lc_add_in_double(a, b) : total;
}

/* A compiler can leave out the adding of -0, but not of 0. */
LC_INLINE lc_pair lc_term(float value) { return lc_pair_of(value, -0.0f); }

LC_INLINE bool lc_suits_pairs(float value) {
  return value == 0 || (fabsf(value) >= LC_LEAST_PAIR && fabsf(value) < INFINITY);
}

LC_INLINE lc_pair lc_square_term(float value) {
  float square = value * value;
  if (__builtin_expect(value != 0 && !(square >= LC_LEAST_PAIR && square < INFINITY), 0))
    return lc_square_in_double(value);
  return lc_pair_of(square, fmaf(value, value, -square));
}

/* A result that is to become a half is rounded as by lc_round_to_odd. */
LC_INLINE float lc_round_pair(lc_pair pair, bool to_odd) {
  uint32_t bits = lc_bits_of(pair.high);
  if (!to_odd || pair.low == 0 || bits & 1) return pair.high;
  return lc_single_of((pair.low > 0) == (pair.high > 0) ? bits + 1 : bits - 1);
}

/* A sum is a mean of one. The remainder's quotient is itself corrected, so that ties are exact. */
LC_INLINE float lc_mean_of_pair(lc_pair total, int64_t count, bool to_odd) {
  if (count == 1 && !lc_is_boxed(total)) return lc_round_pair(total, to_odd);
  if (__builtin_expect(
          lc_is_boxed(total) || !lc_suits_pairs(total.high) || count > LC_MOST_EXACT_COUNT, 0))
    return lc_mean_in_double(total, count, to_odd);
  float divisor = (float)(int)count, inverse = 1 / divisor, mean = total.high * inverse;
  float remainder = fmaf(-mean, divisor, total.high) + total.low, rest = remainder * inverse;
  rest = fmaf(fmaf(-rest, divisor, remainder), inverse, rest);
  return lc_round_pair(lc_renormalize(mean, rest), to_odd);
}

#endif
