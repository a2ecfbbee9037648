#include "array/reduction.h"

#define SIGN_BIT ((uint64_t)1 << 63)

#define INFO(id, name, ...) {__VA_ARGS__},
static const struct {
  lc_outcome outcome;
  lc_fold_kind for_singles, for_doubles, for_integers;
  bool reversed;
  double none;
} reductions[] = {LC_REDUCTIONS(INFO)};

bool lc_picks_one(lc_reduction reduction) {
  lc_outcome outcome = reductions[reduction].outcome;
  return outcome == LC_GIVES_ELEMENT || outcome == LC_GIVES_INDEX;
}

static lc_dtype result_dtype(lc_outcome outcome, lc_dtype dtype) {
  switch (outcome) {
  case LC_GIVES_TOTAL:
    return lc_is_float(dtype) ? dtype : lc_is_unsigned(dtype) ? LC_UINT64 : LC_INT64;
  case LC_GIVES_MEAN:
  case LC_GIVES_ROOT: return lc_is_float(dtype) ? dtype : LC_FLOAT64;
  case LC_GIVES_ELEMENT: return dtype;
  case LC_GIVES_INDEX: return LC_INT64;
  case LC_GIVES_TRUTH: return LC_BOOL;
  }
  __builtin_unreachable();
}

lc_fold lc_fold_for(lc_reduction reduction, lc_dtype dtype) {
  lc_outcome outcome = reductions[reduction].outcome;
  if (outcome == LC_GIVES_TRUTH) dtype = LC_BOOL;
  /* The sum behind a mean must not wrap. */
  if (outcome == LC_GIVES_MEAN && lc_width(dtype) == 8) dtype = LC_FLOAT64;
  bool real = lc_is_float(dtype);
  lc_fold fold = {!real                 ? reductions[reduction].for_integers
                  : dtype == LC_FLOAT64 ? reductions[reduction].for_doubles
                                        : reductions[reduction].for_singles,
                  lc_native_dtype(dtype), result_dtype(outcome, dtype),
                  .mean = outcome == LC_GIVES_MEAN, .from_signed = lc_is_signed(dtype)};
  if (dtype == LC_UINT64 && lc_picks_one(reduction)) fold.flip = SIGN_BIT;
  if (reductions[reduction].reversed) fold.flip ^= real ? SIGN_BIT : UINT64_MAX;
  return fold;
}

/* Casting takes an infinity to an integer dtype's limit. */
lc_value lc_empty_result(lc_reduction reduction, lc_dtype dtype) {
  double none = reductions[reduction].none;
  return lc_cast_value(lc_cast_value(lc_real(dtype == LC_BOOL ? none > 0 : none), dtype),
                       lc_lua_dtype(dtype));
}
