/* Random numbers, which depend only on their position. For C, nvcc and NVRTC. */
#ifndef LC_RANDOM_H
#define LC_RANDOM_H

#include "shared/dtype.h"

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
   1, 2, 3". Each array drawn has its own number, and `block` counts through it. The words are
   apart, so that a loop around this can use vectors. */
LC_INLINE void lc_philox_round(uint32_t *a, uint32_t *b, uint32_t *c, uint32_t *d, uint64_t seed,
                               uint32_t round) {
  uint32_t p = *a, q = *c;
  *a = (uint32_t)((uint64_t)0xCD9E8D57 * q >> 32) ^ *b ^ ((uint32_t)seed + round * 0x9E3779B9);
  *b = 0xCD9E8D57 * q;
  *c = (uint32_t)((uint64_t)0xD2511F53 * p >> 32) ^ *d ^
       ((uint32_t)(seed >> 32) + round * 0xBB67AE85);
  *d = 0xD2511F53 * p;
}

#define LC_PHILOX_ROUNDS 10

LC_INLINE lc_random_block lc_philox_counter(const lc_draw *draw, uint64_t block) {
  lc_random_block x = {{(uint32_t)block, (uint32_t)(block >> 32), (uint32_t)draw->number,
                        (uint32_t)(draw->number >> 32)}};
  return x;
}

/* Uniform numbers take the top 24 or 53 bits. Normal ones are their Box-Muller transform. */
LC_INLINE float lc_uniform_single(uint32_t bits) { return (float)(int32_t)(bits >> 8) * 0x1p-24f; }

LC_INLINE void lc_make_normal(float *pair) {
  float radius = sqrtf(-2 * logf(1 - pair[0])), angle = 6.2831855f * pair[1];
  pair[0] = radius * cosf(angle);
  pair[1] = radius * sinf(angle);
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
