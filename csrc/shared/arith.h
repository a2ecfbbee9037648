/* The arithmetic of every elementwise operation. C, nvcc and NVRTC all compile this header, with
   FMA contraction off, so that eager and fused code round alike. */
#ifndef LC_ARITH_H
#define LC_ARITH_H

#include "shared/pair.h"

#ifdef __cplusplus
#include <math.h>
#else
#include <tgmath.h>
#endif

/* The dtypes that an operation computes in. Bits are integers and bool. */
typedef enum { LC_ANY_KIND, LC_NUMBERS, LC_FLOATS, LC_INTEGERS, LC_BITS } lc_domain;

/* What sets an operation's operands or result apart. */
typedef enum {
  LC_PLAIN,
  LC_TEST,     /* gives bool */
  LC_QUOTIENT, /* refuses a Lua integer 0 as its second operand */
  LC_POWER,    /* its second operand is a number, and never a bit pattern */
  LC_CHOICE,   /* its first operand is a mask */
  LC_PRIVATE_OP
} lc_op_form;

/* Whether a result may not fit its operands' integer dtype, and whether its bits are the same for
   signed and unsigned ones. */
enum { LC_OVERFLOWS = 1, LC_SIGNLESS = 2, LC_MODULAR = LC_OVERFLOWS | LC_SIGNLESS };

/* The last two come from a maths library, whose versions may round differently. The CPU has no
   vector form of the last. */
typedef enum { LC_LIGHT, LC_HEAVY, LC_TRANSCENDENTAL, LC_SLOW } lc_cost;

#define LC_COMPUTES_IN(domain, T) \
  ((domain) == LC_NUMBERS    ? !LC_IS_BOOL(T) \
   : (domain) == LC_FLOATS   ? LC_IS_FLOAT(T) \
   : (domain) == LC_INTEGERS ? !LC_IS_BOOL(T) && !LC_IS_FLOAT(T) \
   : (domain) == LC_BITS     ? !LC_IS_FLOAT(T) \
                             : 1)

/* Integers compute as uint64_t, where overflow wraps, and the result is narrowed to T. */
#define LC_U(x) ((uint64_t)(x))
#define LC_LESSER(x, y) ((y) < (x) || (y) != (y) ? (y) : (x))
#define LC_GREATER(x, y) ((y) > (x) || (y) != (y) ? (y) : (x))

/* The host's pow is exact wherever it can be. */
#ifdef __CUDA_ARCH__
#define LC_POW_OF(x, y) lc_power(x, y)
#else
#define LC_POW_OF(x, y) pow(x, y)
#endif

/* C's lgamma writes to a global variable. */
#ifdef __cplusplus
#define LC_LGAMMA_OF(x) lgamma(x)
#else
#define LC_LGAMMA_OF(x) lgamma_r(x, &(int){0})
#endif

/* X(enumerator, name, operands, domain, form, cost, whether it has GPU kernels of its own, how it
   treats integers, result for integers and bool, result for floats), over the operands a, b and c
   of type T. LC_COPY serves fill, set and astype. LC_CHAIN is a cotangent times a derivative. The
   three before it take the parts of an lc_pair, and a term to add or a count to divide by; a
   negative count rounds to odd. */
// clang-format off
#define LC_OPS(X) \
  X(LC_ADD,     "add",     2, LC_NUMBERS,  LC_PLAIN,      LC_LIGHT,          true,  LC_MODULAR,   LC_U(a) + LC_U(b), a + b) \
  X(LC_SUB,     "sub",     2, LC_NUMBERS,  LC_PLAIN,      LC_LIGHT,          true,  LC_MODULAR,   LC_U(a) - LC_U(b), a - b) \
  X(LC_MUL,     "mul",     2, LC_NUMBERS,  LC_PLAIN,      LC_LIGHT,          true,  LC_MODULAR,   LC_U(a) * LC_U(b), a * b) \
  X(LC_DIV,     "div",     2, LC_FLOATS,   LC_PLAIN,      LC_HEAVY,          true,  0,            0, a / b) \
  X(LC_IDIV,    "idiv",    2, LC_NUMBERS,  LC_QUOTIENT,   LC_HEAVY,          false, LC_OVERFLOWS, (sizeof(T) == 8 ? lc_idiv(LC_U(a), LC_U(b), LC_IS_SIGNED(T)) : lc_narrow_idiv((uint32_t)a, (uint32_t)b, LC_IS_SIGNED(T))), floor(a / b)) \
  X(LC_MOD,     "mod",     2, LC_NUMBERS,  LC_QUOTIENT,   LC_HEAVY,          false, 0,            (sizeof(T) == 8 ? lc_imod(LC_U(a), LC_U(b), LC_IS_SIGNED(T)) : lc_narrow_imod((uint32_t)a, (uint32_t)b, LC_IS_SIGNED(T))), lc_floor_remainder(fmod(a, b), b)) \
  X(LC_POW,     "pow",     2, LC_FLOATS,   LC_POWER,      LC_SLOW,           true,  0,            0, b == 2 ? a * a : LC_POW_OF(a, b)) \
  X(LC_NEG,     "neg",     1, LC_NUMBERS,  LC_PLAIN,      LC_LIGHT,          true,  LC_OVERFLOWS, lc_opaque(0 - LC_U(a)), -a) \
  X(LC_BAND,    "band",    2, LC_BITS,     LC_PLAIN,      LC_LIGHT,          true,  LC_SIGNLESS,  a & b, 0) \
  X(LC_BOR,     "bor",     2, LC_BITS,     LC_PLAIN,      LC_LIGHT,          true,  LC_SIGNLESS,  a | b, 0) \
  X(LC_BXOR,    "bxor",    2, LC_BITS,     LC_PLAIN,      LC_LIGHT,          true,  LC_SIGNLESS,  a ^ b, 0) \
  X(LC_BNOT,    "bnot",    1, LC_BITS,     LC_PLAIN,      LC_LIGHT,          true,  0,            LC_IS_BOOL(T) ? LC_U(!a) : 0 - LC_U(a) - 1, 0) \
  X(LC_SHL,     "shl",     2, LC_INTEGERS, LC_PLAIN,      LC_LIGHT,          true,  LC_OVERFLOWS, lc_shift(LC_U(a) & LC_ALL_BITS(T), lc_distance(LC_U(b), LC_IS_SIGNED(T))), 0) \
  X(LC_SHR,     "shr",     2, LC_INTEGERS, LC_PLAIN,      LC_LIGHT,          true,  0,            lc_shift(LC_U(a) & LC_ALL_BITS(T), -lc_distance(LC_U(b), LC_IS_SIGNED(T))), 0) \
  X(LC_MINIMUM, "minimum", 2, LC_ANY_KIND, LC_PLAIN,      LC_LIGHT,          true,  0,            b < a ? b : a, LC_LESSER(a, b)) \
  X(LC_MAXIMUM, "maximum", 2, LC_ANY_KIND, LC_PLAIN,      LC_LIGHT,          true,  0,            b > a ? b : a, LC_GREATER(a, b)) \
  X(LC_CLAMP,   "clamp",   3, LC_ANY_KIND, LC_PLAIN,      LC_LIGHT,          false, 0,            a > c || b > c ? c : a < b ? b : a, LC_LESSER(LC_GREATER(a, b), c)) \
  X(LC_ABS,     "abs",     1, LC_NUMBERS,  LC_PLAIN,      LC_LIGHT,          true,  LC_OVERFLOWS, a > 0 ? LC_U(a) : lc_opaque(0 - LC_U(a)), fabs(a)) \
  X(LC_FLOOR,   "floor",   1, LC_NUMBERS,  LC_PLAIN,      LC_LIGHT,          true,  0,            a, floor(a)) \
  X(LC_CEIL,    "ceil",    1, LC_NUMBERS,  LC_PLAIN,      LC_LIGHT,          true,  0,            a, ceil(a)) \
  X(LC_ROUND,   "round",   1, LC_NUMBERS,  LC_PLAIN,      LC_LIGHT,          true,  0,            a, rint(a)) \
  X(LC_SQRT,    "sqrt",    1, LC_FLOATS,   LC_PLAIN,      LC_HEAVY,          true,  0,            0, sqrt(a)) \
  X(LC_EXP,     "exp",     1, LC_FLOATS,   LC_PLAIN,      LC_TRANSCENDENTAL, true,  0,            0, exp(a)) \
  X(LC_LOG,     "log",     1, LC_FLOATS,   LC_PLAIN,      LC_TRANSCENDENTAL, true,  0,            0, log(a)) \
  X(LC_SIN,     "sin",     1, LC_FLOATS,   LC_PLAIN,      LC_SLOW,           true,  0,            0, sin(a)) \
  X(LC_COS,     "cos",     1, LC_FLOATS,   LC_PLAIN,      LC_SLOW,           true,  0,            0, cos(a)) \
  X(LC_TAN,     "tan",     1, LC_FLOATS,   LC_PLAIN,      LC_SLOW,           false, 0,            0, tan(a)) \
  X(LC_TANH,    "tanh",    1, LC_FLOATS,   LC_PLAIN,      LC_TRANSCENDENTAL, true,  0,            0, tanh(a)) \
  X(LC_ATAN2,   "atan2",   2, LC_FLOATS,   LC_PLAIN,      LC_SLOW,           false, 0,            0, atan2(a, b)) \
  X(LC_ASIN,    "asin",    1, LC_FLOATS,   LC_PLAIN,      LC_SLOW,           false, 0,            0, asin(a)) \
  X(LC_ACOS,    "acos",    1, LC_FLOATS,   LC_PLAIN,      LC_SLOW,           false, 0,            0, acos(a)) \
  X(LC_ATAN,    "atan",    1, LC_FLOATS,   LC_PLAIN,      LC_SLOW,           false, 0,            0, atan(a)) \
  X(LC_SINH,    "sinh",    1, LC_FLOATS,   LC_PLAIN,      LC_SLOW,           false, 0,            0, sinh(a)) \
  X(LC_COSH,    "cosh",    1, LC_FLOATS,   LC_PLAIN,      LC_SLOW,           false, 0,            0, cosh(a)) \
  X(LC_ASINH,   "asinh",   1, LC_FLOATS,   LC_PLAIN,      LC_SLOW,           false, 0,            0, asinh(a)) \
  X(LC_ACOSH,   "acosh",   1, LC_FLOATS,   LC_PLAIN,      LC_SLOW,           false, 0,            0, acosh(a)) \
  X(LC_ATANH,   "atanh",   1, LC_FLOATS,   LC_PLAIN,      LC_SLOW,           false, 0,            0, atanh(a)) \
  X(LC_EXPM1,   "expm1",   1, LC_FLOATS,   LC_PLAIN,      LC_TRANSCENDENTAL, false, 0,            0, expm1(a)) \
  X(LC_LOG1P,   "log1p",   1, LC_FLOATS,   LC_PLAIN,      LC_TRANSCENDENTAL, false, 0,            0, log1p(a)) \
  X(LC_LOG2,    "log2",    1, LC_FLOATS,   LC_PLAIN,      LC_SLOW,           false, 0,            0, log2(a)) \
  X(LC_LOG10,   "log10",   1, LC_FLOATS,   LC_PLAIN,      LC_SLOW,           false, 0,            0, log10(a)) \
  X(LC_ERF,     "erf",     1, LC_FLOATS,   LC_PLAIN,      LC_TRANSCENDENTAL, false, 0,            0, erf(a)) \
  X(LC_ERFC,    "erfc",    1, LC_FLOATS,   LC_PLAIN,      LC_TRANSCENDENTAL, false, 0,            0, erfc(a)) \
  X(LC_LGAMMA,  "lgamma",  1, LC_FLOATS,   LC_PLAIN,      LC_SLOW,           false, 0,            0, LC_LGAMMA_OF(a)) \
  X(LC_HYPOT,   "hypot",   2, LC_FLOATS,   LC_PLAIN,      LC_TRANSCENDENTAL, false, 0,            0, hypot(a, b)) \
  X(LC_COPYSIGN, "copysign", 2, LC_FLOATS,   LC_PLAIN,      LC_LIGHT,          false, 0,            0, copysign(a, b)) \
  X(LC_TRUNC,   "trunc",   1, LC_NUMBERS,  LC_PLAIN,      LC_LIGHT,          false, 0,            a, trunc(a)) \
  X(LC_SIGNBIT, "signbit", 1, LC_ANY_KIND, LC_TEST,       LC_LIGHT,          false, 0,            LC_IS_SIGNED(T) && LC_U(a) >> 63, copysign((T)1, a) < 0) \
  X(LC_ISINF,   "isinf",   1, LC_ANY_KIND, LC_TEST,       LC_LIGHT,          false, 0,            0, fabs(a) == INFINITY) \
  X(LC_ISFINITE, "isfinite", 1, LC_ANY_KIND, LC_TEST,       LC_LIGHT,          false, 0,            1, fabs(a) < INFINITY) \
  X(LC_ISNAN,   "isnan",   1, LC_ANY_KIND, LC_TEST,       LC_LIGHT,          true,  0,            0, a != a) \
  X(LC_WHERE,   "where",   3, LC_ANY_KIND, LC_CHOICE,     LC_LIGHT,          false, LC_SIGNLESS,  a != 0 ? b : c, a != 0 ? b : c) \
  X(LC_EQ,      "eq",      2, LC_ANY_KIND, LC_TEST,       LC_LIGHT,          true,  LC_SIGNLESS,  a == b, a == b) \
  X(LC_NE,      "ne",      2, LC_ANY_KIND, LC_TEST,       LC_LIGHT,          true,  LC_SIGNLESS,  a != b, a != b) \
  X(LC_LT,      "lt",      2, LC_ANY_KIND, LC_TEST,       LC_LIGHT,          true,  0,            a < b, a < b) \
  X(LC_LE,      "le",      2, LC_ANY_KIND, LC_TEST,       LC_LIGHT,          true,  0,            a <= b, a <= b) \
  X(LC_GT,      "gt",      2, LC_ANY_KIND, LC_TEST,       LC_LIGHT,          true,  0,            a > b, a > b) \
  X(LC_GE,      "ge",      2, LC_ANY_KIND, LC_TEST,       LC_LIGHT,          true,  0,            a >= b, a >= b) \
  X(LC_SCALE_FOR, "scale_for", 1, LC_FLOATS, LC_PRIVATE_OP, LC_LIGHT,        false, 0,            0, sizeof(T) == 4 ? lc_single_scale((float)a) : lc_double_scale(a)) \
  X(LC_PAIR_HIGH, "pair_high", 3, LC_FLOATS, LC_PRIVATE_OP, LC_LIGHT,        false, 0,            0, lc_add_pairs(lc_pair_of(a, b), lc_term(c)).high) \
  X(LC_PAIR_LOW, "pair_low", 3, LC_FLOATS, LC_PRIVATE_OP, LC_LIGHT,        false, 0,            0, lc_add_pairs(lc_pair_of(a, b), lc_term(c)).low) \
  X(LC_PAIR_MEAN, "pair_mean", 3, LC_FLOATS, LC_PRIVATE_OP, LC_LIGHT,        false, 0,            0, lc_mean_of_pair(lc_pair_of(a, b), (int)fabs(c), c < 0)) \
  X(LC_CHAIN,   "chain",   2, LC_FLOATS,   LC_PRIVATE_OP, LC_LIGHT,          false, 0,            0, a * (a == 0 && !(fabs(b) < INFINITY) ? (T)0 : b)) \
  X(LC_COPY,    "copy",    1, LC_ANY_KIND, LC_PRIVATE_OP, LC_LIGHT,          true,  LC_SIGNLESS,  a, a)
// clang-format on

typedef enum { LC_OPS(LC_ENUMERATOR) LC_OP_COUNT } lc_op;

/* Hides that a value is a negative, lest a choice between that and the number become an abs
   instruction. ptxas takes its result to be positive, which the least integer's is not. */
LC_INLINE uint64_t lc_opaque(uint64_t value) {
#ifdef __CUDA_ARCH__
  asm("" : "+l"(value));
#endif
  return value;
}

/* Rounds down. The divisors 0 and -1 are kept from the hardware, which traps on them. */
#define LC_FLOOR_DIVISION(idiv, imod, Unsigned, Signed) \
  LC_INLINE Unsigned idiv(Unsigned a, Unsigned b, bool is_signed) { \
    if (b == 0) return 0; \
    if (!is_signed) return a / b; \
    Signed n = (Signed)a, d = (Signed)b; \
    if (d == -1) return 0 - a; \
    Signed quotient = n / d; \
    return (Unsigned)(quotient - (quotient * d != n && (n < 0) != (d < 0))); \
  } \
  LC_INLINE Unsigned imod(Unsigned a, Unsigned b, bool is_signed) { \
    return b == 0 ? 0 : a - idiv(a, b, is_signed) * b; \
  }
LC_FLOOR_DIVISION(lc_idiv, lc_imod, uint64_t, int64_t)
/* A GPU divides several times faster in 32 bits. */
LC_FLOOR_DIVISION(lc_narrow_idiv, lc_narrow_imod, uint32_t, int32_t)

/* Turns the remainder of a truncating division into that of a division that rounds down. */
#define LC_FLOOR_REMAINDER(T) \
  LC_INLINE T lc_floor_remainder(T remainder, T divisor) { \
    return remainder != 0 && (remainder < 0) != (divisor < 0) ? remainder + divisor : remainder; \
  }
LC_FLOOR_REMAINDER(double)
#ifdef __cplusplus
LC_FLOOR_REMAINDER(float)
#endif

#ifdef __CUDACC__
/* A number to twice the precision of T. */
template <class T> struct lc_extended {
  T high, low;
  __device__ lc_extended operator*(lc_extended other) const {
    T product = high * other.high;
    return {product, fma(high, other.low, fma(low, other.high, fma(high, other.high, -product)))};
  }
};

/* A GPU's pow is slow, and misses even (-3)^1. So whole exponents go by squaring, and halves of
   them by squaring the root, unless that leaves the range in which that is accurate. */
template <class T> LC_INLINE T lc_power(T base, T exponent) {
  const T least = sizeof(T) == 4 ? 0x1p-126 : 0x1p-1022;
  if (!(fabs(exponent) <= 1024) || 2 * exponent != rint(2 * exponent)) return pow(base, exponent);
  int bits = (int)fabs(2 * exponent);
  lc_extended<T> square = {base, 0}, power = {1, 0};
  if (bits & 1) {
    T root = sqrt(base);
    power = {root, fma(-root, root, base) * (T)0.5 * rsqrt(base)};
  }
  for (bits >>= 1; bits > 0; bits >>= 1) {
    if (bits & 1) power = power * square;
    if (bits > 1) square = square * square;
  }
  T size = fabs(power.high);
  if (__builtin_expect(!(size >= least && size <= 1 / least), 0)) return pow(base, exponent);
  if (exponent >= 0) return power.high + power.low;
  T inverse = 1 / power.high;
  return fma(inverse, fma(-inverse, power.low, fma(-inverse, power.high, (T)1)), inverse);
}
#endif

/* The power of two that takes a number to between 1 and 2, as far as a normal one can. */
LC_INLINE float lc_single_scale(float x) {
  uint32_t exponent = lc_bits_of(x) >> 23 & 0xff;
  return lc_single_of((254 - (exponent < 1 ? 1 : exponent > 253 ? 253 : exponent)) << 23);
}

LC_INLINE double lc_double_scale(double x) {
  lc_scalar number;
  number.f = x;
  number.i = (2046 - lc_min(lc_max(number.i >> 52 & 0x7ff, 1), 2045)) << 52;
  return number.f;
}

/* A shift count, limited to -64..64. */
LC_INLINE int64_t lc_distance(uint64_t count, bool is_signed) {
  if (is_signed && (int64_t)count < 0) return lc_max((int64_t)count, -64);
  return count < 64 ? (int64_t)count : 64;
}

LC_INLINE uint64_t lc_shift(uint64_t bits, int64_t left) {
  if (left <= -64 || left >= 64) return 0;
  return left < 0 ? bits >> -left : bits << left;
}

/* What a 64-bit integer loses on becoming a double. Two values that become the same double
   compare as their residues do, which makes comparisons between any dtypes exact. */
LC_INLINE double lc_residue(uint64_t bits, bool is_signed) {
  uint64_t high = bits & ~(uint64_t)0xffffffff;
  double rounded = is_signed ? (double)(int64_t)bits : (double)bits;
  return ((is_signed ? (double)(int64_t)high : (double)high) - rounded) + (double)(bits - high);
}

#endif
