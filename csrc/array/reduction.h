/* The reductions, and the folds that compute them. */
#ifndef LC_REDUCTION_H
#define LC_REDUCTION_H

#include "array/value.h"
#include "shared/fold.h"

typedef enum {
  LC_GIVES_TOTAL, /* 64 bits wide, for integers */
  LC_GIVES_MEAN,
  LC_GIVES_ROOT,
  LC_GIVES_ELEMENT,
  LC_GIVES_INDEX,
  LC_GIVES_TRUTH
} lc_outcome;

/* X(enumerator, name, outcome, folds for float32, for float64 and for integers and bool, whether
   the order is reversed, result for no values). The norm is private, and takes only floats. */
// clang-format off
#define LC_REDUCTIONS(X) \
  X(LC_SUM,    "sum",    LC_GIVES_TOTAL,   LC_SUM_SINGLE,     LC_SUM_DOUBLE,     LC_SUM_INTEGER,    false, 0) \
  X(LC_PROD,   "prod",   LC_GIVES_TOTAL,   LC_PROD_SINGLE,    LC_PROD_DOUBLE,    LC_PROD_INTEGER,   false, 1) \
  X(LC_MEAN,   "mean",   LC_GIVES_MEAN,    LC_SUM_SINGLE,     LC_SUM_DOUBLE,     LC_SUM_INTEGER,    false, NAN) \
  X(LC_MIN,    "min",    LC_GIVES_ELEMENT, LC_MAX_SINGLE,     LC_MAX_DOUBLE,     LC_MAX_INTEGER,    true,  INFINITY) \
  X(LC_MAX,    "max",    LC_GIVES_ELEMENT, LC_MAX_SINGLE,     LC_MAX_DOUBLE,     LC_MAX_INTEGER,    false, -INFINITY) \
  X(LC_ARGMIN, "argmin", LC_GIVES_INDEX,   LC_ARGMAX_SINGLE,  LC_ARGMAX_DOUBLE,  LC_ARGMAX_INTEGER, true,  0) \
  X(LC_ARGMAX, "argmax", LC_GIVES_INDEX,   LC_ARGMAX_SINGLE,  LC_ARGMAX_DOUBLE,  LC_ARGMAX_INTEGER, false, 0) \
  X(LC_ANY,    "any",    LC_GIVES_TRUTH,   LC_MAX_SINGLE,     LC_MAX_DOUBLE,     LC_MAX_INTEGER,    false, 0) \
  X(LC_ALL,    "all",    LC_GIVES_TRUTH,   LC_MAX_SINGLE,     LC_MAX_DOUBLE,     LC_MAX_INTEGER,    true,  1) \
  X(LC_NORM,   "norm",   LC_GIVES_ROOT,    LC_SQUARES_SINGLE, LC_SQUARES_DOUBLE, LC_SQUARES_DOUBLE, false, 0)
// clang-format on
typedef enum { LC_REDUCTIONS(LC_ENUMERATOR) } lc_reduction;

lc_fold lc_fold_for(lc_reduction reduction, lc_dtype dtype);
/* Whether it picks one of the values, so that there must be some. */
bool lc_picks_one(lc_reduction reduction);
/* The result of that dtype for no values, as a Lua value. */
lc_value lc_empty_result(lc_reduction reduction, lc_dtype dtype);

#endif
