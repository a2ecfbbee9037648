/* The rest of what nvcc gives device code from the host's headers. A source gets this only if it
   fails without, since it may have other uses for these names. */
#pragma once

#include "cuda/jit/include/constants.cuh"

#ifndef LC_OWN_ushort
typedef unsigned short ushort;
#endif
#ifndef LC_OWN_uint
typedef unsigned uint;
#endif
#ifndef LC_OWN_ulong
typedef unsigned long ulong;
#endif
typedef long ssize_t;
/* As the toolkit's headers have them. */
typedef long long intmax_t, int_least64_t, int_fast64_t;
typedef unsigned long long uintmax_t, uint_least64_t, uint_fast64_t;
typedef signed char int_least8_t, int_fast8_t;
typedef unsigned char uint_least8_t, uint_fast8_t;
typedef short int_least16_t, int_fast16_t;
typedef unsigned short uint_least16_t, uint_fast16_t;
typedef int int_least32_t, int_fast32_t;
typedef unsigned uint_least32_t, uint_fast32_t;

/* Under nvcc an int64_t is a long, so the two can meet here. */
#define LC_MIXED(name, type) \
  __device__ inline type long name(type long lc_a, type lc_b) { \
    return name(lc_a, (type long)lc_b); \
  } \
  __device__ inline type long name(type lc_a, type long lc_b) { \
    return name((type long)lc_a, lc_b); \
  }
LC_MIXED(min, long)
LC_MIXED(max, long)
LC_MIXED(min, unsigned long)
LC_MIXED(max, unsigned long)

#define PRId32 "d"
#define PRIu32 "u"
#define PRIx32 "x"
#define PRId64 "lld"
#define PRIu64 "llu"
#define PRIx64 "llx"

#define offsetof(type, member) ((size_t)__INTADDR__(&((type *)0)->member))
#define EXIT_SUCCESS 0
#define EXIT_FAILURE 1
#define RAND_MAX 2147483647

#define SCHAR_MIN (-128)
#define SCHAR_MAX 127
#define UCHAR_MAX 255
#define CHAR_MIN ((char)-1 < 0 ? SCHAR_MIN : 0)
#define CHAR_MAX ((char)-1 < 0 ? SCHAR_MAX : UCHAR_MAX)
#define SHRT_MIN (-32768)
#define SHRT_MAX 32767
#define USHRT_MAX 65535

#define FLT_RADIX 2
#define FLT_DIG 6
#define FLT_MANT_DIG 24
#define FLT_MIN_EXP (-125)
#define FLT_MAX_EXP 128
#define FLT_TRUE_MIN 0x1p-149f
#define DBL_DIG 15
#define DBL_MANT_DIG 53
#define DBL_MIN_EXP (-1021)
#define DBL_MAX_EXP 1024
#define DBL_TRUE_MIN 0x1p-1074

#define HUGE_VALF INFINITY
#define HUGE_VAL __builtin_bit_cast(double, 0x7ff0000000000000)
#define M_E 2.71828182845904523536
#define M_LOG2E 1.44269504088896340736
#define M_LOG10E 0.434294481903251827651
#define M_LN2 0.693147180559945309417
#define M_LN10 2.30258509299404568402
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.785398163397448309616
#define M_1_PI 0.318309886183790671538
#define M_2_PI 0.636619772367581343076
#define M_2_SQRTPI 1.12837916709551257390
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.707106781186547524401

namespace std {
using ::abs, ::fabs, ::fmin, ::fmax, ::fmod, ::fma, ::fdim, ::remainder, ::copysign, ::nextafter,
    ::floor, ::ceil, ::round, ::lround, ::llround, ::trunc, ::rint, ::lrint, ::nearbyint, ::frexp,
    ::ldexp, ::modf, ::scalbn, ::ilogb, ::logb, ::isnan, ::isinf, ::isfinite, ::signbit;
using ::printf, ::malloc, ::free, ::memcpy, ::memset;
using ::size_t, ::ptrdiff_t;
typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long long int64_t, intptr_t;
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef unsigned uint32_t;
typedef unsigned long long uint64_t, uintptr_t;
using ::sqrt, ::cbrt, ::hypot, ::pow, ::exp, ::exp2, ::expm1, ::log, ::log2, ::log10, ::log1p,
    ::sin, ::cos, ::tan, ::asin, ::acos, ::atan, ::atan2, ::sinh, ::cosh, ::tanh, ::asinh, ::acosh,
    ::atanh, ::erf, ::erfc, ::lgamma, ::tgamma;

template <class lc_T> __device__ constexpr const lc_T &min(const lc_T &lc_a, const lc_T &lc_b) {
  return lc_b < lc_a ? lc_b : lc_a;
}
template <class lc_T> __device__ constexpr const lc_T &max(const lc_T &lc_a, const lc_T &lc_b) {
  return lc_a < lc_b ? lc_b : lc_a;
}
template <class lc_T>
__device__ constexpr const lc_T &clamp(const lc_T &lc_x, const lc_T &lc_low, const lc_T &lc_high) {
  return lc_x < lc_low ? lc_low : lc_high < lc_x ? lc_high : lc_x;
}
} // namespace std
