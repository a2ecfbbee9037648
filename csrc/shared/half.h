/* The two 16-bit floats, which are only stored: arithmetic on them is float32's. C, nvcc and NVRTC
   all compile this header. */
#ifndef LC_HALF_H
#define LC_HALF_H

#include <stdint.h>

#ifdef __CUDACC__
#define LC_INLINE static __host__ __device__ __forceinline__
#else
#define LC_INLINE static inline
#endif

/* On a GPU it is called, which keeps the loops around it short. */
#ifdef __CUDA_ARCH__
#define LC_RARE [[maybe_unused]] static __host__ __device__ __noinline__
#else
#define LC_RARE LC_INLINE
#endif

typedef struct {
  uint16_t bits;
} lc_float16;
typedef struct {
  uint16_t bits;
} lc_bfloat16;

typedef union {
  float real;
  uint32_t bits;
} lc_single;

LC_INLINE float lc_single_of(uint32_t bits) {
  lc_single x;
  x.bits = bits;
  return x.real;
}

LC_INLINE uint32_t lc_bits_of(float real) {
  lc_single x = {real};
  return x.bits;
}

/* Rounds to the neighbour whose last bit is 1, so that rounding again to a half is as if only
   once. */
LC_INLINE float lc_round_to_odd(double x) {
  float near = (float)x;
  uint32_t bits = lc_bits_of(near);
  if (near == x || x != x || bits & 1) return near;
  return lc_single_of((x > near) == (x > 0) ? bits + 1 : bits - 1);
}

/* The same for an integer, signed or not, on its way through a double. */
LC_INLINE double lc_integer_to_odd(uint64_t bits, bool is_signed) {
  if ((is_signed && (int64_t)bits < 0 ? ~bits : bits) >> 53)
    bits = (bits | ((bits & 0x7ff) + 0x7ff)) & ~(uint64_t)0x7ff;
  return is_signed ? (double)(int64_t)bits : (double)bits;
}

/* The same on its way through a float. */
LC_INLINE float lc_integer_to_odd_single(uint64_t bits, bool is_signed) {
  bool is_negative = is_signed && (int64_t)bits < 0;
  uint64_t size = is_negative ? 0 - bits : bits, dropped = size >> 24;
  for (int shift = 1; shift < 64; shift *= 2) dropped |= dropped >> shift;
  float odd = (float)((size | ((size & dropped) + dropped)) & ~dropped);
  return is_negative ? -odd : odd;
}

LC_INLINE float lc_from_bfloat16(lc_bfloat16 x) { return lc_single_of((uint32_t)x.bits << 16); }

LC_INLINE lc_bfloat16 lc_to_bfloat16(float x) {
  uint32_t bits = lc_bits_of(x);
#if __CUDA_ARCH__ >= 800
  /* Converting a pair is quicker than converting one. */
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(x), "f"(0.0f));
#else
  bits = x != x ? 0x7fc00000 : bits + 0x7fff + (bits >> 16 & 1);
#endif
  lc_bfloat16 half = {(uint16_t)(bits >> 16)};
  return half;
}

LC_INLINE float lc_from_float16(lc_float16 x) {
#ifdef __CUDA_ARCH__
  float real;
  asm("cvt.f32.f16 %0, %1;" : "=f"(real) : "h"(x.bits));
  return real;
#else
  uint32_t size = x.bits & 0x7fff, sign = (uint32_t)(x.bits & 0x8000) << 16;
  return lc_single_of(sign | (size >= 0x7c00   ? 0x7f800000 | size << 13
                              : size >= 0x0400 ? (size << 13) + 0x38000000
                                               : lc_bits_of((float)size * 0x1p-24f)));
#endif
}

LC_INLINE lc_float16 lc_to_float16(float x) {
  lc_float16 half;
#ifdef __CUDA_ARCH__
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half.bits) : "f"(x));
#else
  uint32_t size = lc_bits_of(x) & 0x7fffffff, sign = lc_bits_of(x) >> 16 & 0x8000;
  /* Beside 0.5, a float's last place is that of a subnormal half. */
  half.bits = (uint16_t)(sign | (x != x               ? 0x7e00
                                 : size >= 0x477ff000 ? 0x7c00
                                 : size >= 0x38800000
                                     ? (size - 0x38000000 + 0xfff + (size >> 13 & 1)) >> 13
                                     : lc_bits_of(lc_single_of(size) + 0.5f) - 0x3f000000));
#endif
  return half;
}

#endif
