/* Random numbers, which depend only on their position. For C, nvcc and NVRTC. */
#ifndef LC_RANDOM_H
#define LC_RANDOM_H

#include "shared/dtype.h"

#ifdef __CUDACC__
#define LC_UNROLLED
#else
#define LC_UNROLLED _Pragma("GCC unroll 10") /* so that a loop around it can use vectors */
#endif

typedef struct {
  uint64_t seed, number;
  uint64_t low, span; /* of integers, which go up to low + span */
} lc_draw;

/* 128 random bits, or the numbers made from them. */
typedef union {
  uint32_t bits[4];
  float singles[4];
  double doubles[2];
} lc_random_block;

/* `state` is null, or a graph's pair to count from. */
LC_INLINE lc_draw lc_draw_from(lc_draw draw, const void *state) {
  if (state) draw.seed += ((const uint64_t *)state)[0], draw.number += ((const uint64_t *)state)[1];
  return draw;
}

/* Philox4x32-10, from Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as
   1, 2, 3". Each array drawn has its own number, and `block` counts through it. */
LC_INLINE lc_random_block lc_philox(const lc_draw *from, uint64_t block) {
  uint64_t seed = from->seed, draw = from->number;
  uint32_t key0 = (uint32_t)seed, key1 = (uint32_t)(seed >> 32);
  lc_random_block x = {
      {(uint32_t)block, (uint32_t)(block >> 32), (uint32_t)draw, (uint32_t)(draw >> 32)}};
  LC_UNROLLED for (int pass = 0; pass < 10; pass++) {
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

LC_INLINE uint64_t lc_high_product(uint64_t a, uint64_t b) {
#ifdef __CUDA_ARCH__
  return __umul64hi(a, b);
#else
  return (uint64_t)(__extension__(unsigned __int128) a * b >> 64);
#endif
}

/* Scaling all 128 bits leaves a bias of less than 2^-64. */
LC_INLINE uint64_t lc_random_integer(lc_random_block random, const lc_draw *draw) {
  uint64_t high = (uint64_t)random.bits[0] << 32 | random.bits[1],
           low = (uint64_t)random.bits[2] << 32 | random.bits[3], count = draw->span + 1;
  if (count == 0) return draw->low + high;
  uint64_t rest = high * count, carry = rest + lc_high_product(low, count) < rest;
  return draw->low + lc_high_product(high, count) + carry;
}

#endif
