/* The typed code that parallel_for makes of a Lua function. The CPU interprets its steps, and for a
   GPU each one's expression is written out as CUDA C. C and NVRTC both compile this header. */
#ifndef LC_SHARED_PARALLEL_FOR_H
#define LC_SHARED_PARALLEL_FOR_H

#include "shared/arith.h"
#include "shared/fault.h"
#include "shared/random.h"
#include "shared/sort_key.h"

#define LC_MOST_CALLS_BITS 38

/* Only a whole number's result is ever used. */
#ifdef __CUDA_ARCH__
#define LC_INTEGER_OF(x) (sizeof(x) == 4 ? __float2ll_rz(x) : __double2ll_rz(x))
#else
#define LC_INTEGER_OF(x) LC_FROM_FLOAT(int64_t, x)
#endif

/* LC_CAUTIOUS is for code that would otherwise meet a fault of ptxas. */
#ifdef LC_CAUTIOUS
#define LC_MAY_NEGATE(x) lc_opaque(x)
#else
#define LC_MAY_NEGATE(x) (x)
#endif

/* X(name, kind of result, whether it writes memory, expression). I(n), R(n), B(n) and P(n) are the
   nth operand as an integer, a real number, a boolean or an address, and D(n) as a dtype. A step
   that gives a boolean may go elsewhere if that is false. */
// clang-format off
#define LC_LOOP_STEPS(X) \
  X(iadd,      I, false, LC_U(I(0)) + LC_U(I(1))) \
  X(isub,      I, false, LC_MAY_NEGATE(LC_U(I(0)) - LC_U(I(1)))) \
  X(imul,      I, false, LC_MAY_NEGATE(LC_U(I(0)) * LC_U(I(1)))) \
  X(iidiv,     I, false, lc_idiv(LC_U(I(0)), LC_U(I(1)), true)) \
  X(imod,      I, false, lc_imod(LC_U(I(0)), LC_U(I(1)), true)) \
  X(ifmod,     I, false, LC_U(I(1)) + 1 <= 1 ? 0 : I(0) % I(1)) \
  X(iabs,      I, false, I(0) < 0 ? lc_opaque(0 - LC_U(I(0))) : LC_U(I(0))) \
  X(imin,      I, false, lc_min(I(0), I(1))) \
  X(imax,      I, false, lc_max(I(0), I(1))) \
  X(band,      I, false, I(0) & I(1)) \
  X(bor,       I, false, I(0) | I(1)) \
  X(bxor,      I, false, I(0) ^ I(1)) \
  X(shl,       I, false, lc_shift(LC_U(I(0)), I(1))) \
  X(shr,       I, false, lc_shift(LC_U(I(0)), -lc_distance(LC_U(I(1)), true))) \
  X(last_turn, I, false, lc_last_turn(I(0), I(1), I(2))) \
  X(limit,     I, false, lc_whole_limit(R(0), B(1))) \
  X(integer,   I, false, LC_INTEGER_OF(R(0))) \
  X(bits,      I, false, LC_FROM_FLOAT(uint64_t, R(0))) \
  X(int_bits,  I, false, lc_of_integer(I(0), D(1)).i) \
  X(real_bits, I, false, lc_of_real(R(0), D(1)).i) \
  X(draw,      I, false, lc_draw_in_call(LC_U(I(0)), LC_U(I(1)), LC_U(I(2)), LC_U(I(3)), LC_U(I(4)))) \
  X(ichoose,   I, false, B(0) ? I(1) : I(2)) \
  X(choose,    R, false, B(0) ? R(1) : R(2)) \
  X(real,      R, false, I(0)) \
  X(order,     R, false, sizeof(R(1)) == 4 && (float)I(0) != R(1) ? (float)I(0) - R(1) : lc_order_of(I(0), R(1))) \
  X(add,       R, false, R(0) + R(1)) \
  X(sub,       R, false, R(0) - R(1)) \
  X(mul,       R, false, R(0) * R(1)) \
  X(div,       R, false, R(0) / R(1)) \
  X(mod,       R, false, lc_floor_remainder(fmod(R(0), R(1)), R(1))) \
  X(fmod,      R, false, fmod(R(0), R(1))) \
  X(pow,       R, false, R(1) == 2 ? R(0) * R(0) : LC_POW_OF(R(0), R(1))) \
  X(neg,       R, false, -R(0)) \
  X(abs,       R, false, fabs(R(0))) \
  X(min,       R, false, R(1) < R(0) ? R(1) : R(0)) \
  X(max,       R, false, R(0) < R(1) ? R(1) : R(0)) \
  X(floor,     R, false, floor(R(0))) \
  X(ceil,      R, false, ceil(R(0))) \
  X(trunc,     R, false, trunc(R(0))) \
  X(fraction,  R, false, R(0) == trunc(R(0)) ? 0 : R(0) - trunc(R(0))) \
  X(sqrt,      R, false, sqrt(R(0))) \
  X(exp,       R, false, exp(R(0))) \
  X(log,       R, false, log(R(0))) \
  X(log10,     R, false, log10(R(0))) \
  X(log_base,  R, false, R(1) == 2 ? log2(R(0)) : R(1) == 10 ? log10(R(0)) : log(R(0)) / log(R(1))) \
  X(ldexp,     R, false, ldexp(R(0), (int)I(1))) \
  X(mantissa,  R, false, ldexp(R(0), -lc_exponent_of(R(0)))) \
  X(exponent,  I, false, lc_exponent_of(R(0))) \
  X(sin,       R, false, sin(R(0))) \
  X(cos,       R, false, cos(R(0))) \
  X(tan,       R, false, tan(R(0))) \
  X(asin,      R, false, asin(R(0))) \
  X(acos,      R, false, acos(R(0))) \
  X(atan,      R, false, atan2(R(0), R(1))) \
  X(sinh,      R, false, sinh(R(0))) \
  X(cosh,      R, false, cosh(R(0))) \
  X(tanh,      R, false, tanh(R(0))) \
  X(ieq,       B, false, I(0) == I(1)) \
  X(ine,       B, false, I(0) != I(1)) \
  X(ilt,       B, false, I(0) < I(1)) \
  X(ile,       B, false, I(0) <= I(1)) \
  X(ult,       B, false, LC_U(I(0)) < LC_U(I(1))) \
  X(eq,        B, false, R(0) == R(1)) \
  X(lt,        B, false, R(0) < R(1)) \
  X(le,        B, false, R(0) <= R(1)) \
  X(is_whole,  B, false, R(0) >= -0x1p63f && R(0) < 0x1p63f && R(0) == floor(R(0))) \
  X(is_bits,   B, false, R(0) >= 0 && R(0) < 0x1p64f && R(0) == floor(R(0))) \
  X(within,    B, false, LC_U(I(0)) - 1 < LC_U(I(1))) \
  X(between,   B, false, I(1) <= I(0) && I(0) <= I(2)) \
  X(test,      B, false, B(0)) \
  X(negation,  B, false, !B(0)) \
  X(both,      B, false, B(0) && B(1)) \
  X(either,    B, false, B(0) || B(1)) \
  X(same,      B, false, B(0) == B(1)) \
  X(bchoose,   B, false, B(0) ? B(1) : B(2)) \
  X(item,      P, false, lc_item(P(0), I(1), I(2))) \
  X(get_int,   I, false, B(4) ? lc_load_integer(lc_item(P(0), I(1), I(2)), D(3), 0) : 0) \
  X(get_real,  R, false, B(4) ? lc_load_float(lc_item(P(0), I(1), I(2)), D(3), 0) : 0) \
  X(get_bool,  B, false, B(4) && lc_load_integer(lc_item(P(0), I(1), I(2)), LC_BOOL, 0)) \
  X(set_int,   I, true,  (lc_store_whole(lc_item(P(0), I(1), I(2)), D(3), I(4)), 0)) \
  X(set_real,  I, true,  (lc_store_float(lc_item(P(0), I(1), I(2)), D(3), 0, R(4)), 0)) \
  X(set_bits,  I, true,  (lc_store_integer(lc_item(P(0), I(1), I(2)), D(3), 0, I(4)), 0)) \
  X(set_bool,  I, true,  *lc_item(P(0), I(1), I(2)) = B(4)) \
  X(merge_int, I, true,  lc_integer_in(lc_merge_at(P(0), D(1), (lc_merge)I(2), lc_of_integer(I(3), D(1))), D(1))) \
  X(merge_bits, R, true, lc_real_in(lc_merge_at(P(0), D(1), (lc_merge)I(2), lc_of_integer(I(3), LC_INT64)), D(1))) \
  X(merge_real, R, true, lc_real_in(lc_merge_at(P(0), D(1), (lc_merge)I(2), lc_of_real(R(3), D(1))), D(1)))
// clang-format on

/* `move` copies a slot of any kind, and `fail` has an error site, an index and a bound. */
#define LC_LOOP_CONTROLS(X) \
  X(move) \
  X(jump) \
  X(fail) \
  X(stop)

/* Operands are slots: the three indices, the words, the arrays' addresses, the constants, and the
   rest. `otherwise` is the place of another step, or 0: steps begin at 1. */
typedef struct {
  uint16_t kind, result, otherwise, operands[5];
} lc_loop_step;

/* For a GPU: how many calls there are along each axis, and earlier launches have made. */
typedef struct {
  int64_t done[2], counts[3];
} lc_loop_range;

/* An index that is out of range gives an address that is never used. */
LC_INLINE char *lc_item(char *first, int64_t index, int64_t stride) {
#ifdef __CUDA_ARCH__
  return first + (int64_t)((LC_U(index) - 1) * LC_U(stride));
#else
  return (char *)((uintptr_t)first + (LC_U(index) - 1) * LC_U(stride)); // NOLINT(performance-*)
#endif
}

/* The index of a loop's last turn, given that it has a first. */
LC_INLINE uint64_t lc_last_turn(int64_t first, int64_t limit, int64_t step) {
  return step > 0 ? LC_U(limit) - (LC_U(limit) - LC_U(first)) % LC_U(step)
                  : LC_U(limit) + (LC_U(first) - LC_U(limit)) % (0 - LC_U(step));
}

/* Lua takes NaN for the least limit there is. */
LC_INLINE int64_t lc_whole_limit(double limit, bool rises) {
  double whole = rises ? floor(limit) : ceil(limit);
  return limit == limit ? LC_FROM_FLOAT(int64_t, whole) : LC_INTEGER_MIN(int64_t);
}

/* A number that compares with 0 as the integer does with the float. */
LC_INLINE double lc_order_of(int64_t integer, double real) {
  return (double)integer != real ? (double)integer - real : lc_residue(LC_U(integer), true);
}

LC_INLINE int lc_exponent_of(double real) {
  int exponent = 0;
  if (fabs(real) < INFINITY) frexp(real, &exponent);
  return exponent;
}

/* An integer from 0 to `span`, for a call, counted from 0, that has drawn `earlier` ones. The call
   and that count share Philox's block. What does not fit there goes in the top of the launch's
   number, which no generator counts up to. */
LC_INLINE uint64_t lc_draw_in_call(uint64_t seed, uint64_t number, uint64_t call, uint64_t earlier,
                                   uint64_t span) {
  lc_draw draw = {seed, number + (earlier >> (64 - LC_MOST_CALLS_BITS) << 48), 0, span};
  lc_random_block x = lc_philox_counter(&draw, call | earlier << LC_MOST_CALLS_BITS);
  for (uint32_t round = 0; round < LC_PHILOX_ROUNDS; round++)
    lc_philox_round(x.bits, x.bits + 1, x.bits + 2, x.bits + 3, seed, round);
  return lc_random_integer(x, &draw);
}

LC_INLINE void lc_store_whole(void *element, lc_dtype dtype, int64_t value) {
  if (dtype == LC_FLOAT32) *(float *)element = (float)value;
  else if (dtype == LC_FLOAT64) *(double *)element = (double)value;
  else if (lc_is_float(dtype))
    lc_store_float(element, dtype, 0, lc_integer_to_odd((uint64_t)value, true));
  else lc_store_integer(element, dtype, 0, value);
}

LC_INLINE lc_scalar lc_of_integer(int64_t value, lc_dtype dtype) {
  lc_scalar element = {0};
  lc_store_whole(&element, dtype, value);
  return element;
}

LC_INLINE lc_scalar lc_of_real(double value, lc_dtype dtype) {
  lc_scalar element = {0};
  lc_store_float(&element, dtype, 0, value);
  return element;
}

LC_INLINE int64_t lc_integer_in(lc_scalar element, lc_dtype dtype) {
  return lc_load_integer(&element, dtype, 0);
}

LC_INLINE double lc_real_in(lc_scalar element, lc_dtype dtype) {
  return lc_load_float(&element, dtype, 0);
}

/* What an element becomes when another is merged into it. Each back end has an lc_merge_at, which
   stores that atomically and returns what was there. */
LC_INLINE lc_scalar lc_merged(lc_scalar held, lc_scalar given, lc_dtype dtype, lc_merge merge) {
  if (merge != LC_ADD_TO)
    return lc_displaces(&given, &held, dtype, merge == LC_KEEP_LEAST) ? given : held;
  if (!lc_is_float(dtype)) held.u += given.u;
  else held = lc_of_real(lc_real_in(held, dtype) + lc_real_in(given, dtype), dtype);
  return held;
}

#endif
