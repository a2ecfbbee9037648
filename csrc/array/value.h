/* Dtypes and single values on the host: names, promotion and conversion. */
#ifndef LC_VALUE_H
#define LC_VALUE_H

#include <stddef.h>

#include "base/error.h"
#include "device/convert.h"

/* A Lua value has the dtype bool, int64 or float64. */
typedef struct {
  lc_dtype dtype;
  lc_scalar as;
} lc_value;

static inline lc_value lc_integer(int64_t i) { return (lc_value){LC_INT64, {.i = i}}; }
static inline lc_value lc_real(double f) { return (lc_value){LC_FLOAT64, {.f = f}}; }

static inline const char *lc_dtype_name(lc_dtype dtype) { return lc_dtype_describe(dtype).name; }
/* LC_ANY_DTYPE if there is none. */
lc_dtype lc_dtype_named(const char *name);
#define LC_NOT_REAL "take real, imag or abs first"
/* NumPy 2's common dtype. */
lc_dtype lc_promote(lc_dtype a, lc_dtype b);
/* What to compute a result of `dtype` in, so that nothing which `into` holds is rounded or
   wraps. */
lc_dtype lc_widen_for(lc_dtype dtype, lc_dtype into);
/* The dtype of the Lua values that stand for a dtype's elements. */
lc_dtype lc_lua_dtype(lc_dtype dtype);
lc_value lc_cast_value(lc_value value, lc_dtype dtype);

/* The Lua integers that an integer dtype holds. uint64 holds all, as bit patterns. */
void lc_integer_range(lc_dtype dtype, int64_t *low, int64_t *high);
bool lc_real_to_integer(double real, int64_t *integer);
/* Whether a Lua value can be stored in a dtype. Only float dtypes may round. */
bool lc_fits(lc_value value, lc_dtype dtype);
bool lc_check_fit(lc_error *error, int argument, lc_value value, lc_dtype dtype);

/* Beside uint64, a negative Lua integer may be meant as a number or as the bits of a large one. */
bool lc_check_unambiguous(lc_error *error, int argument, lc_value value, lc_dtype beside);

lc_text lc_value_text(lc_value value);

#endif
