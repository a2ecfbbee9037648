#include "array/value.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

lc_dtype lc_dtype_named(const char *name) {
  lc_dtype dtype = 0;
  while (dtype < LC_DTYPE_COUNT && strcmp(name, lc_dtype_name(dtype)) != 0) dtype++;
  return dtype;
}

static bool holds(lc_dtype wide, lc_dtype narrow) {
  return lc_may_store(narrow, wide) && (lc_is_signed(wide) || !lc_is_signed(narrow)) &&
         lc_dtype_describe(wide).digits >= lc_dtype_describe(narrow).digits &&
         lc_dtype_describe(wide).exponent_bits >= lc_dtype_describe(narrow).exponent_bits;
}

/* The narrowest that holds both, with an integer before a float; failing that, the widest. */
lc_dtype lc_promote(lc_dtype a, lc_dtype b) {
  if (a == b || b == LC_BOOL) return a;
  if (a == LC_BOOL) return b;
  lc_dtype best = lc_is_complex(a) || lc_is_complex(b) ? LC_COMPLEX128 : LC_FLOAT64;
  for (lc_dtype dtype = 0; dtype < LC_DTYPE_COUNT; dtype++) {
    bool better = lc_width(dtype) == lc_width(best) ? lc_kind_of(dtype) == LC_KIND_INTEGER
                                                    : lc_width(dtype) < lc_width(best);
    if (better && holds(dtype, a) && holds(dtype, b)) best = dtype;
  }
  return best;
}

lc_dtype lc_widen_for(lc_dtype dtype, lc_dtype into) {
  into = lc_part_dtype(into);
  if (lc_kind_of(dtype) >= LC_KIND_FLOAT)
    return lc_is_float(into) ? lc_promote(dtype, into) : dtype;
  if (dtype == LC_BOOL) return dtype;
  if (lc_is_float(into)) return LC_FLOAT64;
  if (lc_width(into) <= lc_width(dtype)) return dtype;
  return lc_is_signed(dtype) && !lc_is_signed(into) ? LC_INT64 : into;
}

lc_dtype lc_lua_dtype(lc_dtype dtype) {
  return dtype == LC_BOOL ? LC_BOOL : lc_kind_of(dtype) == LC_KIND_INTEGER ? LC_INT64 : LC_FLOAT64;
}

lc_value lc_cast_value(lc_value value, lc_dtype dtype) {
  lc_value cast = {dtype, {0}};
  lc_convert(&cast.as, dtype, 1, &value.as, value.dtype, 1, 1);
  return cast;
}

void lc_integer_range(lc_dtype dtype, int64_t *low, int64_t *high) {
  bool is_signed = !lc_is_unsigned(dtype) || dtype == LC_UINT64;
  *high = (int64_t)(UINT64_MAX >> (64 - 8 * lc_width(dtype) + is_signed));
  *low = is_signed ? -*high - 1 : 0;
}

bool lc_real_to_integer(double real, int64_t *integer) {
  if (!(real >= -0x1p63 && real < 0x1p63)) return false;
  *integer = (int64_t)real;
  return (double)*integer == real;
}

bool lc_fits(lc_value value, lc_dtype dtype) {
  if (value.dtype == LC_BOOL || dtype == LC_BOOL) return value.dtype == dtype;
  if (lc_kind_of(dtype) != LC_KIND_INTEGER) return true;
  /* Only integers stand for bit patterns; a float means its value, and is integral from 2^53. */
  if (value.dtype == LC_FLOAT64 && dtype == LC_UINT64) {
    if (value.as.f < 0) return false;
    if (value.as.f >= 0x1p63) return value.as.f < 0x1p64;
  }
  int64_t integer = value.as.i, low, high;
  if (value.dtype == LC_FLOAT64 && !lc_real_to_integer(value.as.f, &integer)) return false;
  lc_integer_range(dtype, &low, &high);
  return integer >= low && integer <= high;
}

bool lc_check_fit(lc_error *error, int argument, lc_value value, lc_dtype dtype) {
  return lc_fits(value, dtype) || lc_fail_argument(error, argument, "%s does not fit %s",
                                                   lc_value_text(value).text, lc_dtype_name(dtype));
}

bool lc_check_unambiguous(lc_error *error, int argument, lc_value value, lc_dtype beside) {
  return beside != LC_UINT64 || value.dtype != LC_INT64 || value.as.i >= 0 ||
         lc_fail_argument(error, argument,
                          "%" PRId64 " is ambiguous beside uint64; write a float for the negative "
                          "number, or cuda.array(n, \"uint64\") for the bit pattern",
                          value.as.i);
}

/* Lua's 14 digits would show such a float as an integer. */
static bool is_nearly_whole(double real) { return fabs(real - rint(real)) < fabs(real) * 1e-13; }

lc_text lc_value_text(lc_value value) {
  lc_text result;
  if (value.dtype == LC_BOOL)
    snprintf(result.text, sizeof result.text, value.as.b ? "true" : "false");
  else if (value.dtype == LC_INT64)
    snprintf(result.text, sizeof result.text, "%" PRId64, value.as.i);
  else
    snprintf(result.text, sizeof result.text, "%.*g", is_nearly_whole(value.as.f) ? 17 : 14,
             value.as.f);
  return result;
}
