/* Values that depend only on their position: ranges and random numbers, for C and nvcc. */
#ifndef LC_SEQUENCE_H
#define LC_SEQUENCE_H

#include <math.h>

#include "shared/dtype.h"

/* Value i is first + i * step, in integers or in doubles. */
typedef struct {
  bool real;
  lc_scalar first, step, last;
  /* Between its ends, a real range counts from `start` in units of `scale`, so as not to
     overflow. */
  double start, scale;
  uint64_t remainder; /* an integer step has this many size - 1ths more */
} lc_range;

LC_INLINE void lc_store_range(const lc_range *range, int64_t size, void *out, lc_dtype dtype,
                              int64_t i) {
  if (range->real) {
    lc_store_float(out, dtype, i,
                   i == 0          ? range->first.f
                   : i == size - 1 ? range->last.f
                                   : (range->start + (double)i * range->step.f) * range->scale);
    return;
  }
  uint64_t carried = range->remainder == 0
                         ? 0
                         : (uint64_t)(__extension__(unsigned __int128) range->remainder *
                                      (uint64_t)i / (uint64_t)(size - 1));
  int64_t value = (int64_t)(range->first.u + (uint64_t)i * range->step.u + carried);
  if (dtype == LC_FLOAT64) lc_store_float(out, dtype, i, (double)value);
  else if (lc_is_float(dtype))
    lc_store_float(out, dtype, i, lc_integer_to_odd((uint64_t)value, true));
  else lc_store_integer(out, dtype, i, value);
}

/* 128 random bits, or the numbers made from them. */
typedef union {
  uint32_t bits[4];
  float singles[4];
  double doubles[2];
} lc_random_block;

/* Philox4x32-10, from Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as
   1, 2, 3". Each array drawn has its own `draw`, and `block` counts through it. */
LC_INLINE lc_random_block lc_philox(uint64_t seed, uint64_t draw, uint64_t block) {
  uint32_t key0 = (uint32_t)seed, key1 = (uint32_t)(seed >> 32);
  lc_random_block x = {
      {(uint32_t)block, (uint32_t)(block >> 32), (uint32_t)draw, (uint32_t)(draw >> 32)}};
  for (int pass = 0; pass < 10; pass++) {
    uint64_t p = (uint64_t)0xD2511F53 * x.bits[0], q = (uint64_t)0xCD9E8D57 * x.bits[2];
    x.bits[0] = (uint32_t)(q >> 32) ^ x.bits[1] ^ key0;
    x.bits[1] = (uint32_t)q;
    x.bits[2] = (uint32_t)(p >> 32) ^ x.bits[3] ^ key1;
    x.bits[3] = (uint32_t)p;
    key0 += 0x9E3779B9;
    key1 += 0xBB67AE85;
  }
  return x;
}

/* Uniform numbers take the top 24 or 53 bits. Normal ones are their Box-Muller transform. */
LC_INLINE lc_random_block lc_random_singles(lc_random_block random, bool normal) {
  lc_random_block x;
  for (int i = 0; i < 4; i++) x.singles[i] = (float)(random.bits[i] >> 8) * 0x1p-24f;
  for (int i = 0; normal && i < 4; i += 2) {
    float radius = sqrtf(-2 * logf(1 - x.singles[i])), angle = 6.2831855f * x.singles[i + 1];
    x.singles[i] = radius * cosf(angle);
    x.singles[i + 1] = radius * sinf(angle);
  }
  return x;
}

LC_INLINE lc_random_block lc_random_doubles(lc_random_block random, bool normal) {
  lc_random_block x;
  for (int i = 0; i < 4; i += 2)
    x.doubles[i / 2] =
        (double)((uint64_t)random.bits[i] << 21 | random.bits[i + 1] >> 11) * 0x1p-53;
  if (normal) {
    double radius = sqrt(-2 * log(1 - x.doubles[0])), angle = 6.283185307179586 * x.doubles[1];
    x.doubles[0] = radius * cos(angle);
    x.doubles[1] = radius * sin(angle);
  }
  return x;
}

/* From 0 to `span`. Scaling all 128 bits leaves a bias of less than 2^-64. */
LC_INLINE uint64_t lc_random_integer(lc_random_block random, uint64_t span) {
  __extension__ typedef unsigned __int128 wide;
  uint64_t high = (uint64_t)random.bits[0] << 32 | random.bits[1],
           low = (uint64_t)random.bits[2] << 32 | random.bits[3];
  wide count = (wide)span + 1;
  return (uint64_t)((high * count + (low * count >> 64)) >> 64);
}

#endif
