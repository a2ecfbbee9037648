/* The arithmetic of reductions and running sums, for C, nvcc and NVRTC. Callers pass `kind` as
   a constant, so each function shrinks to one case.

   A total that could leave a double's range on the way to a result that fits carries an exponent.
   That stays 0 for ordinary values, which then round as in plain arithmetic. */
#ifndef LC_FOLD_H
#define LC_FOLD_H

#include <math.h>

#include "shared/dtype.h"

enum { LC_OF_INTEGERS, LC_OF_SINGLES, LC_OF_DOUBLES };
enum { LC_VALUE_ALONE, LC_WITH_INDEX, LC_WITH_EXPONENT };

/* X(enumerator, its inputs, what it accumulates, the field of an lc_scalar that has the value, the
   total of no values) */
#define LC_FOLD_KINDS(X) \
  X(LC_SUM_SINGLE, LC_OF_SINGLES, LC_VALUE_ALONE, f, 0) \
  X(LC_SUM_DOUBLE, LC_OF_DOUBLES, LC_WITH_EXPONENT, f, 0) \
  X(LC_SQUARES_SINGLE, LC_OF_SINGLES, LC_VALUE_ALONE, f, 0) \
  X(LC_SQUARES_DOUBLE, LC_OF_DOUBLES, LC_WITH_EXPONENT, f, 0) \
  X(LC_MAX_SINGLE, LC_OF_SINGLES, LC_VALUE_ALONE, f, -INFINITY) \
  X(LC_MAX_DOUBLE, LC_OF_DOUBLES, LC_VALUE_ALONE, f, -INFINITY) \
  X(LC_PROD_SINGLE, LC_OF_SINGLES, LC_WITH_EXPONENT, f, 1) \
  X(LC_PROD_DOUBLE, LC_OF_DOUBLES, LC_WITH_EXPONENT, f, 1) \
  X(LC_ARGMAX_SINGLE, LC_OF_SINGLES, LC_WITH_INDEX, f, -INFINITY) \
  X(LC_ARGMAX_DOUBLE, LC_OF_DOUBLES, LC_WITH_INDEX, f, -INFINITY) \
  X(LC_SUM_INTEGER, LC_OF_INTEGERS, LC_VALUE_ALONE, i, 0) \
  X(LC_PROD_INTEGER, LC_OF_INTEGERS, LC_VALUE_ALONE, i, 1) \
  X(LC_MAX_INTEGER, LC_OF_INTEGERS, LC_VALUE_ALONE, i, INT64_MIN) \
  X(LC_ARGMAX_INTEGER, LC_OF_INTEGERS, LC_WITH_INDEX, i, INT64_MIN)

typedef enum { LC_FOLD_KINDS(LC_ENUMERATOR) } lc_fold_kind;

/* These two columns as constant expressions, which templates need. */
#define LC_INPUT_BITS(id, inputs, ...) | (inputs) << 2 * (id)
#define LC_TOTAL_BITS(id, inputs, total, ...) | (total) << 2 * (id)
enum {
  LC_FOLD_INPUTS = 0 LC_FOLD_KINDS(LC_INPUT_BITS),
  LC_FOLD_TOTALS = 0 LC_FOLD_KINDS(LC_TOTAL_BITS)
};
#define LC_INPUTS_OF(kind) (LC_FOLD_INPUTS >> 2 * (kind)&3)
#define LC_TOTAL_OF(kind) (LC_FOLD_TOTALS >> 2 * (kind)&3)
#define LC_FOLDS_FLOATS(kind) (LC_INPUTS_OF(kind) != LC_OF_INTEGERS)
#define LC_FOLDS_INDEX(kind) (LC_TOTAL_OF(kind) == LC_WITH_INDEX)
#define LC_IS_FLOAT_MAX(kind) ((kind) == LC_MAX_SINGLE || (kind) == LC_MAX_DOUBLE)
#define LC_IS_FLOAT_PROD(kind) ((kind) == LC_PROD_SINGLE || (kind) == LC_PROD_DOUBLE)

/* NaN is greatest and ties go to the earlier place, so the two may come in either order. */
#define LC_STAYS_GREATEST(x, x_place, y, y_place) \
  ((x) != (x) ? (y) == (y) || (x_place) <= (y_place) \
              : (y) < (x) || ((y) == (x) && (x_place) < (y_place)))

typedef struct {
  lc_fold_kind kind;
  lc_dtype from, to;
  uint64_t flip; /* XORed in and out again, it turns min, and unsigned order, into signed max */
  bool mean, from_signed;
} lc_fold;

/* Every dtype accumulates as a double or an int64_t, unless a GPU has a total of its own for it. */
typedef struct {
  lc_scalar value;
  int64_t tag; /* where the maximum stands, or the value's exponent to the base LC_RADIX */
} lc_accumulator;

#define LC_RADIX 0x1p600

LC_INLINE lc_accumulator lc_float_total(double value, int64_t exponent) {
  lc_accumulator total = {{0}, exponent};
  total.value.f = value;
  return total;
}

/* Three steps take any total out of range. */
LC_INLINE double lc_scale(double value, int64_t exponent) {
  if (exponent == 0) return value;
  double step = exponent > 0 ? LC_RADIX : 1 / LC_RADIX;
  int64_t steps = exponent > 0 ? exponent : -exponent;
  return value * step * (steps > 1 ? step : 1) * (steps > 2 ? step : 1);
}

/* Takes a number to where the product of two such is in range. */
LC_INLINE double lc_normalize(double value, int64_t *exponent) {
  double size = fabs(value);
  *exponent += (int64_t)(size > 0x1p300) - (int64_t)(size < 0x1p-300);
  return value * (size > 0x1p300 ? 1 / LC_RADIX : size < 0x1p-300 ? LC_RADIX : 1);
}

/* Whether any number of such squares can be summed as they are. */
LC_INLINE bool lc_has_plain_square(double value) {
  bool is_large = fabs(value) > 0x1p450, is_small = fabs(value) < 0x1p-450;
  return !(is_large | (is_small & (value != 0)));
}

LC_INLINE lc_accumulator lc_square(double value) {
  int64_t exponent = 0;
  if (!lc_has_plain_square(value)) value = lc_normalize(value, &exponent);
  return lc_float_total(value * value, 2 * exponent);
}

LC_INLINE lc_accumulator lc_add_unlike(lc_accumulator a, lc_accumulator b) {
  double x = a.value.f, y = b.value.f;
  if (x == 0 || y == 0) return x == 0 ? b : a;
  if (fabs(x) == INFINITY || fabs(y) == INFINITY) return lc_float_total(x + y, 0);
  int64_t exponent = lc_max(a.tag, b.tag);
  x = lc_scale(x, a.tag - exponent);
  y = lc_scale(y, b.tag - exponent);
  return fabs(x + y) == INFINITY ? lc_float_total(lc_scale(x, -1) + lc_scale(y, -1), exponent + 1)
                                 : lc_float_total(x + y, exponent);
}

LC_INLINE lc_accumulator lc_add_scaled(lc_accumulator a, lc_accumulator b) {
  double sum = a.value.f + b.value.f;
  if (__builtin_expect(a.tag != b.tag || fabs(sum) == INFINITY, 0)) return lc_add_unlike(a, b);
  return lc_float_total(sum, a.tag);
}

LC_INLINE lc_accumulator lc_factor(double value, int64_t exponent) {
  if (__builtin_expect(!(fabs(value) >= 0x1p-300 && fabs(value) <= 0x1p300), 0))
    value = lc_normalize(value, &exponent);
  return lc_float_total(value, exponent);
}

LC_INLINE lc_accumulator lc_fold_identity(lc_fold_kind kind) {
  lc_accumulator identity = {{0}, LC_FOLDS_INDEX(kind) ? INT64_MAX : 0};
#define LC_CASE_IDENTITY(id, inputs, total, field, none) \
  case id: identity.value.field = none; break;
  switch (kind) { LC_FOLD_KINDS(LC_CASE_IDENTITY) } // NOLINT(bugprone-branch-clone)
  return identity;
}

/* The accumulator of one widened value. */
LC_INLINE lc_accumulator lc_fold_lift(lc_fold_kind kind, const lc_fold *fold, lc_scalar value,
                                      int64_t at) {
  lc_accumulator lifted = {value, LC_FOLDS_INDEX(kind) ? at : 0};
  if (kind == LC_SQUARES_DOUBLE) return lc_square(value.f);
  if (kind == LC_SQUARES_SINGLE) lifted.value.f *= value.f;
  if (LC_IS_FLOAT_PROD(kind)) return lc_factor(value.f, 0);
  if (LC_IS_FLOAT_MAX(kind) || kind == LC_MAX_INTEGER || LC_FOLDS_INDEX(kind))
    lifted.value.u ^= fold->flip;
  return lifted;
}

LC_INLINE lc_accumulator lc_fold_combine(lc_fold_kind kind, lc_accumulator a, lc_accumulator b) {
  lc_scalar x = a.value, y = b.value;
  switch (kind) {
  case LC_SUM_SINGLE:
  case LC_SQUARES_SINGLE: a.value.f = x.f + y.f; return a;
  case LC_SUM_DOUBLE:
  case LC_SQUARES_DOUBLE: return lc_add_scaled(a, b);
  case LC_SUM_INTEGER: a.value.u = x.u + y.u; return a;
  case LC_PROD_SINGLE:
  case LC_PROD_DOUBLE: return lc_factor(x.f * y.f, a.tag + b.tag);
  case LC_PROD_INTEGER: a.value.u = x.u * y.u; return a;
  case LC_MAX_SINGLE:
  case LC_MAX_DOUBLE: a.value.f = y.f > x.f || y.f != y.f ? y.f : x.f; return a;
  case LC_MAX_INTEGER: a.value.i = lc_max(x.i, y.i); return a;
  case LC_ARGMAX_SINGLE:
  case LC_ARGMAX_DOUBLE: return LC_STAYS_GREATEST(x.f, a.tag, y.f, b.tag) ? a : b;
  case LC_ARGMAX_INTEGER: return y.i < x.i || (y.i == x.i && a.tag < b.tag) ? a : b;
  }
  __builtin_unreachable();
}

/* A running total, as it is stored. */
LC_INLINE lc_scalar lc_fold_value(lc_fold_kind kind, lc_accumulator total) {
  if (LC_TOTAL_OF(kind) == LC_WITH_EXPONENT) total.value.f = lc_scale(total.value.f, total.tag);
  return total.value;
}

/* Stores the result for `count` values, of which the first was lifted at `start`. Squares give the
   root of their sum. */
LC_INLINE void lc_fold_store(lc_fold_kind kind, const lc_fold *fold, lc_accumulator total,
                             int64_t start, int64_t count, void *out, int64_t index) {
  total.value.u ^= fold->flip;
  if (LC_FOLDS_INDEX(kind)) {
    ((int64_t *)out)[index] = total.tag - start + 1;
  } else if (LC_FOLDS_FLOATS(kind) || fold->mean) {
    if (!LC_FOLDS_FLOATS(kind)) total.value.f = (double)total.value.i;
    if (fold->mean) total.value.f /= (double)count;
    if (kind == LC_SQUARES_SINGLE || kind == LC_SQUARES_DOUBLE)
      total = lc_float_total(sqrt(total.value.f), total.tag / 2);
    lc_store_float(out, fold->to, index, lc_fold_value(kind, total).f);
  } else {
    lc_store_integer(out, fold->to, index, total.value.i);
  }
}

#endif
