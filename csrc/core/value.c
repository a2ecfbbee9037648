#include "core/value.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

const char *lc_dtype_name(lc_dtype dtype) {
#define NAME(id, name, T) name,
  static const char *const names[] = { LC_DTYPES(NAME) };
  return names[dtype];
}

const char *lc_c_name(lc_dtype dtype) {
#define C_NAME(id, name, T) #T,
  static const char *const names[] = { "bool", LC_INTEGER_DTYPES(C_NAME) LC_FLOAT_DTYPES(C_NAME) };
  return names[dtype];
}

lc_dtype lc_promote(lc_dtype a, lc_dtype b) {
  if (a == b) return a;
  lc_dtype early = a < b ? a : b, late = a < b ? b : a;
  if (early == LC_BOOL) return late;
  if (lc_is_float(late)) return lc_width(early) <= 2 ? late : LC_FLOAT64;
  if (lc_is_unsigned(early) == lc_is_unsigned(late)) return late;
  /* Mixed signs need a signed dtype that is wider than the unsigned one. */
  if (lc_width(early) > lc_width(late)) return early;
  return late == LC_UINT64 ? LC_FLOAT64 : (lc_dtype)(LC_INT16 + (late - LC_UINT8));
}

lc_dtype lc_lua_dtype(lc_dtype dtype) {
  return dtype == LC_BOOL ? LC_BOOL : lc_is_float(dtype) ? LC_FLOAT64 : LC_INT64;
}

/* Casts go through int64_t, uint64_t or double, whichever holds the source exactly, so they need
   4 loops for each dtype rather than 11. */
static void widen(lc_scalar *wide, const void *from, lc_dtype dtype, int64_t stride,
                  int64_t count) {
#define WIDEN(id, name, T) \
  case id: \
    for (int64_t k = 0; k < count; k++) { \
      T x = ((const T *)from)[k * stride]; \
      if (LC_IS_FLOAT(T)) wide[k].f = (double)x; \
      else wide[k].i = (int64_t)x; \
    } \
    break;
  switch (dtype) {
    LC_DTYPES(WIDEN)
  default: __builtin_unreachable();
  }
}

static void narrow(void *to, lc_dtype dtype, int64_t stride, const lc_scalar *wide, lc_dtype source,
                   int64_t count) {
#define NARROW(id, name, T) \
  case id: \
    if (lc_is_float(source)) \
      for (int64_t k = 0; k < count; k++) ((T *)to)[k * stride] = LC_FROM_FLOAT(T, wide[k].f); \
    else if (source == LC_UINT64) \
      for (int64_t k = 0; k < count; k++) ((T *)to)[k * stride] = (T)wide[k].u; \
    else \
      for (int64_t k = 0; k < count; k++) ((T *)to)[k * stride] = (T)wide[k].i; \
    break;
  switch (dtype) {
    LC_DTYPES(NARROW)
  default: break;
  }
}

void lc_convert(void *to, lc_dtype to_dtype, int64_t to_stride, const void *from,
                lc_dtype from_dtype, int64_t from_stride, int64_t count) {
  enum { BATCH = 256 };
  if (to_dtype == from_dtype && to_stride == 1 && from_stride == 1) {
    memmove(to, from, (size_t)(count * lc_width(to_dtype)));
    return;
  }
  /* One value is cast once, and then doubled until there are enough. */
  if (from_stride == 0 && to_stride == 1 && count > 1) {
    lc_convert(to, to_dtype, 1, from, from_dtype, 1, 1);
    int64_t bytes = count * lc_width(to_dtype);
    for (int64_t done = lc_width(to_dtype); done < bytes; done *= 2)
      memcpy((char *)to + done, to, (size_t)lc_min(done, bytes - done));
    return;
  }
  /* Most tables go up this way. */
  if (from_dtype == LC_FLOAT64 && to_dtype == LC_FLOAT32 && to_stride == 1 && from_stride == 1) {
    for (int64_t k = 0; k < count; k++) ((float *)to)[k] = (float)((const double *)from)[k];
    return;
  }
  /* Floats move as integers, which keeps every NaN's bits. */
  if (to_dtype == from_dtype && lc_is_float(to_dtype))
    to_dtype = from_dtype = to_dtype == LC_FLOAT32 ? LC_INT32 : LC_INT64;
  for (int64_t done = 0; done < count; done += BATCH) {
    lc_scalar wide[BATCH];
    int64_t batch = lc_min(BATCH, count - done);
    widen(wide, (const char *)from + done * from_stride * lc_width(from_dtype), from_dtype,
          from_stride, batch);
    narrow((char *)to + done * to_stride * lc_width(to_dtype), to_dtype, to_stride, wide,
           from_dtype, batch);
  }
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
  if (lc_is_float(dtype)) return true;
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

lc_text lc_bytes_text(size_t bytes) {
  static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  double amount = (double)bytes;
  int unit = 0;
  for (; amount >= 1024; unit++) amount /= 1024;
  lc_text result;
  snprintf(result.text, sizeof result.text, "%.*f %s", unit ? 1 : 0, amount, units[unit]);
  return result;
}
