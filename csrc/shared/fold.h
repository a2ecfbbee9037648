/* The arithmetic of reductions and running sums, for C, nvcc and NVRTC. Callers pass `kind` as
   a constant, so each function shrinks to one case. */
#ifndef LC_FOLD_H
#define LC_FOLD_H

#include <math.h>

#include "shared/dtype.h"

/* X(enumerator, whether it folds floats, whether it gives an index, the field of an lc_scalar that
   it accumulates in, the total of no values) */
#define LC_FOLD_KINDS(X) \
  X(LC_SUM_FLOAT, true, false, f, 0) \
  X(LC_PROD_FLOAT, true, false, f, 1) \
  X(LC_MAX_FLOAT, true, false, f, -INFINITY) \
  X(LC_ARGMAX_FLOAT, true, true, f, -INFINITY) \
  X(LC_SUM_INTEGER, false, false, i, 0) \
  X(LC_PROD_INTEGER, false, false, i, 1) \
  X(LC_MAX_INTEGER, false, false, i, INT64_MIN) \
  X(LC_ARGMAX_INTEGER, false, true, i, INT64_MIN)

typedef enum { LC_FOLD_KINDS(LC_ENUMERATOR) } lc_fold_kind;

/* These two columns as constant expressions, which templates need. */
#define LC_FLOATS_BIT(id, floats, ...) | (floats) << (id)
#define LC_INDEX_BIT(id, floats, index, ...) | (index) << (id)
enum {
  LC_FLOAT_FOLDS = 0 LC_FOLD_KINDS(LC_FLOATS_BIT),
  LC_INDEX_FOLDS = 0 LC_FOLD_KINDS(LC_INDEX_BIT)
};
#define LC_FOLDS_FLOATS(kind) ((LC_FLOAT_FOLDS >> (kind)&1) != 0)
#define LC_FOLDS_INDEX(kind) ((LC_INDEX_FOLDS >> (kind)&1) != 0)

typedef struct {
  lc_fold_kind kind;
  lc_dtype from, to;
  uint64_t flip; /* XORed in and out again, it turns min, and unsigned order, into signed max */
  bool mean, from_signed;
} lc_fold;

/* Every dtype accumulates as a double or an int64_t. */
typedef struct {
  lc_scalar value;
  int64_t at; /* where the maximum stands, for the kinds that give an index */
} lc_accumulator;

LC_INLINE lc_accumulator lc_fold_identity(lc_fold_kind kind) {
  lc_accumulator identity = {{0}, INT64_MAX};
#define LC_CASE_IDENTITY(id, floats, index, field, none) \
  case id: identity.value.field = none; break;
  switch (kind) { LC_FOLD_KINDS(LC_CASE_IDENTITY) } // NOLINT(bugprone-branch-clone)
  return identity;
}

/* The accumulator of one widened value. */
LC_INLINE lc_accumulator lc_fold_lift(lc_fold_kind kind, const lc_fold *fold, lc_scalar value,
                                      int64_t at) {
  if (kind == LC_MAX_FLOAT || kind == LC_MAX_INTEGER || LC_FOLDS_INDEX(kind)) value.u ^= fold->flip;
  lc_accumulator lifted = {value, at};
  return lifted;
}

/* NaN is greatest and ties go to the earlier index, so the operands may come in either order. */
LC_INLINE lc_accumulator lc_fold_combine(lc_fold_kind kind, lc_accumulator a, lc_accumulator b) {
  lc_scalar x = a.value, y = b.value;
  switch (kind) {
  case LC_SUM_FLOAT: a.value.f = x.f + y.f; return a;
  case LC_SUM_INTEGER: a.value.u = x.u + y.u; return a;
  case LC_PROD_FLOAT: a.value.f = x.f * y.f; return a;
  case LC_PROD_INTEGER: a.value.u = x.u * y.u; return a;
  case LC_MAX_FLOAT: a.value.f = y.f > x.f || y.f != y.f ? y.f : x.f; return a;
  case LC_MAX_INTEGER: a.value.i = lc_max(x.i, y.i); return a;
  case LC_ARGMAX_FLOAT:
    if (x.f != x.f) return y.f != y.f && b.at < a.at ? b : a;
    return y.f < x.f || (y.f == x.f && a.at < b.at) ? a : b;
  case LC_ARGMAX_INTEGER: return y.i < x.i || (y.i == x.i && a.at < b.at) ? a : b;
  }
  __builtin_unreachable();
}

/* Stores the result for `count` values, of which the first was lifted at `start`. */
LC_INLINE void lc_fold_store(lc_fold_kind kind, const lc_fold *fold, lc_accumulator total,
                             int64_t start, int64_t count, void *out, int64_t index) {
  total.value.u ^= fold->flip;
  if (LC_FOLDS_INDEX(kind)) ((int64_t *)out)[index] = total.at - start + 1;
  else if (fold->mean)
    lc_store_float(out, fold->to, index,
                   (LC_FOLDS_FLOATS(kind) ? total.value.f : (double)total.value.i) / (double)count);
  else if (LC_FOLDS_FLOATS(kind)) lc_store_float(out, fold->to, index, total.value.f);
  else lc_store_integer(out, fold->to, index, total.value.i);
}

#endif
