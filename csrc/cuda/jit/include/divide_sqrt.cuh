/* Division and square roots of the first N of a vec4. These are the steps that CUDA itself takes
   where nothing is near the ends of the range, so the results are the same. But CUDA tests and
   branches for each element, which keeps them from overlapping or sharing a reciprocal. */
#ifndef LC_DIVIDE_SQRT_CUH
#define LC_DIVIDE_SQRT_CUH

#include "cuda/common/vec4.cuh"

/* Has the exponent's distance above 2^-least in its highest byte. */
LC_DEVICE unsigned lc_above(float x, int least) {
  return __float_as_uint(x) * 2 - ((127 - least) << 24);
}

/* These are called, so that programs stay short. Zeros are common, and CUDA is slow with them. */
static __device__ __noinline__ float lc_any_quotient(float a, float b) {
  return a == 0 && fabsf(b) > 0 ? a * copysignf(1, b) : a / b;
}

static __device__ __noinline__ float lc_any_root(float a) { return a == 0 ? a : sqrtf(a); }

template <int N> LC_DEVICE lc_vec4<float> lc_quotients(lc_vec4<float> a, lc_vec4<float> b) {
  lc_vec4<float> result = {};
  unsigned divisors = 0, quotients = 0;
#pragma unroll
  for (int k = 0; k < N; k++) {
    float inverse;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(b.at[k]));
    inverse = fmaf(inverse, fmaf(-b.at[k], inverse, 1), inverse);
    float rough = a.at[k] * inverse;
    result.at[k] = fmaf(inverse, fmaf(-b.at[k], rough, a.at[k]), rough);
    divisors |= lc_above(b.at[k], 32);
    quotients |= lc_above(rough, 64);
  }
  if (__builtin_expect(divisors >> 30 | quotients >> 31, 0)) {
#pragma unroll
    for (int k = 0; k < N; k++) result.at[k] = lc_any_quotient(a.at[k], b.at[k]);
  }
  return result;
}

template <int N> LC_DEVICE lc_vec4<float> lc_roots(lc_vec4<float> a) {
  lc_vec4<float> result = {};
  unsigned sizes = 0;
#pragma unroll
  for (int k = 0; k < N; k++) {
    float inverse;
    asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(a.at[k]));
    float rough = a.at[k] * inverse;
    result.at[k] = fmaf(fmaf(-rough, rough, a.at[k]), inverse * 0.5f, rough);
    sizes |= __float_as_uint(a.at[k]) - ((127 - 80) << 23); /* from 2^-80 up to 2^48 */
  }
  if (__builtin_expect(sizes >> 30, 0)) {
#pragma unroll
    for (int k = 0; k < N; k++) result.at[k] = lc_any_root(a.at[k]);
  }
  return result;
}

#endif
