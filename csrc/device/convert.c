#include "device/convert.h"

#include <string.h>

#include "base/host.h"

/* Casts go through int64_t, uint64_t or double, whichever holds the source exactly, so they need
   4 loops for each dtype rather than one for each pair. */
LC_VECTORIZED static void widen(lc_scalar *wide, const void *from, lc_dtype dtype, int64_t stride,
                                int64_t count) {
#define WIDEN(id, name, T, ...) \
  case id: \
    for (int64_t k = 0; k < count; k++) { \
      T x = ((const T *)from)[k * stride]; \
      if (LC_IS_FLOAT(T)) wide[k].f = (double)x; \
      else wide[k].i = (int64_t)x; \
    } \
    break;
#define WIDEN_HALF(id, ...) \
  case id: \
    for (int64_t k = 0; k < count; k++) wide[k].f = lc_load_float(from, id, k * stride); \
    break;
  switch (dtype) {
    LC_INTEGER_DTYPES(WIDEN)
    LC_FLOAT_DTYPES(WIDEN)
    LC_HALF_DTYPES(WIDEN_HALF) // NOLINT(bugprone-branch-clone)
  default:                     /* an uninitialised bool can be any byte */
    for (int64_t k = 0; k < count; k++) wide[k].i = ((const uint8_t *)from)[k * stride] != 0;
  }
}

LC_VECTORIZED static void narrow(void *to, lc_dtype dtype, int64_t stride, const lc_scalar *wide,
                                 lc_dtype source, int64_t count) {
#define NARROW(id, name, T, ...) \
  case id: \
    if (lc_is_float(source)) \
      for (int64_t k = 0; k < count; k++) ((T *)to)[k * stride] = LC_FROM_FLOAT(T, wide[k].f); \
    else if (source == LC_UINT64) \
      for (int64_t k = 0; k < count; k++) ((T *)to)[k * stride] = (T)wide[k].u; \
    else \
      for (int64_t k = 0; k < count; k++) ((T *)to)[k * stride] = (T)wide[k].i; \
    break;
  switch (dtype) {
    LC_NATIVE_DTYPES(NARROW)
  default:
    for (int64_t k = 0; k < count; k++)
      lc_store_float(to, dtype, k * stride,
                     lc_is_float(source) ? wide[k].f
                                         : lc_integer_to_odd(wide[k].u, source != LC_UINT64));
  }
}

/* Masks and pictures are cast all the time, and would be slow to go through eight bytes. */
LC_VECTORIZED static void cast_bytes(void *to, lc_dtype dtype, const uint8_t *from, uint8_t most,
                                     int64_t count) {
#define CAST_BYTES(id, name, T, ...) \
  case id: \
    for (int64_t k = 0; k < count; k++) ((T *)to)[k] = (T)(from[k] < most ? from[k] : most); \
    break;
  switch (dtype) {
    LC_NATIVE_DTYPES(CAST_BYTES)
  default: break;
  }
}

/* Every operation on halves does this before and after. Gives false for any other pair. */
LC_VECTORIZED static bool cast_halves(void *to, lc_dtype to_dtype, const void *from,
                                      lc_dtype from_dtype, int64_t count) {
#define CAST(source, From, target, To, function) \
  if (from_dtype == (source) && to_dtype == (target)) { \
    for (int64_t k = 0; k < count; k++) ((To *)to)[k] = function(((const From *)from)[k]); \
    return true; \
  }
  CAST(LC_FLOAT16, lc_float16, LC_FLOAT32, float, lc_from_float16)
  CAST(LC_BFLOAT16, lc_bfloat16, LC_FLOAT32, float, lc_from_bfloat16)
  CAST(LC_FLOAT32, float, LC_FLOAT16, lc_float16, lc_to_float16)
  CAST(LC_FLOAT32, float, LC_BFLOAT16, lc_bfloat16, lc_to_bfloat16)
  return false;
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
  if ((from_dtype == LC_BOOL || from_dtype == LC_UINT8) && to_dtype == lc_native_dtype(to_dtype) &&
      to_stride == 1 && from_stride == 1) {
    cast_bytes(to, to_dtype, from, from_dtype == LC_BOOL ? 1 : UINT8_MAX, count);
    return;
  }
  if (to_stride == 1 && from_stride == 1 && cast_halves(to, to_dtype, from, from_dtype, count))
    return;
  if (to_dtype == LC_COMPLEX128) {
    for (int64_t k = 0; k < count; k++)
      ((lc_complex128 *)to)[k * to_stride] = ((const lc_complex128 *)from)[k * from_stride];
    return;
  }
  /* Moving them as integers keeps every NaN's bits. */
  if (to_dtype == from_dtype && to_dtype != LC_BOOL)
    to_dtype = from_dtype = lc_bits_dtype(to_dtype);
  if (from_dtype == lc_wide_dtype(from_dtype) && from_stride == 1) {
    narrow(to, to_dtype, to_stride, from, from_dtype, count);
    return;
  }
  if (to_dtype == lc_wide_dtype(from_dtype) && to_stride == 1) {
    widen(to, from, from_dtype, from_stride, count);
    return;
  }
  for (int64_t done = 0; done < count; done += BATCH) {
    lc_scalar wide[BATCH];
    int64_t batch = lc_min(BATCH, count - done);
    widen(wide, (const char *)from + done * from_stride * lc_width(from_dtype), from_dtype,
          from_stride, batch);
    narrow((char *)to + done * to_stride * lc_width(to_dtype), to_dtype, to_stride, wide,
           from_dtype, batch);
  }
}
