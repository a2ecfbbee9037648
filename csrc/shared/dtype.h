/* Element types. C, nvcc and NVRTC all compile this header. */
#ifndef LC_DTYPE_H
#define LC_DTYPE_H

#include <stdbool.h>

#include "shared/half.h"

#define LC_MAX_DIMS 8

typedef enum { LC_KIND_BOOL, LC_KIND_INTEGER, LC_KIND_FLOAT, LC_KIND_COMPLEX } lc_kind;

/* Back ends only ever move these. Programs work on their parts. */
typedef struct {
  float re, im;
} lc_complex64;
typedef struct {
  double re, im;
} lc_complex128;

/* X(enumerator, name, C type, kind, whether it has negative values, binary digits of precision,
   bits of exponent, the dtype that its arithmetic is done in) */
#define LC_INTEGER_DTYPES(X) \
  X(LC_INT8, "int8", int8_t, LC_KIND_INTEGER, true, 7, 0, LC_INT8) \
  X(LC_INT16, "int16", int16_t, LC_KIND_INTEGER, true, 15, 0, LC_INT16) \
  X(LC_INT32, "int32", int32_t, LC_KIND_INTEGER, true, 31, 0, LC_INT32) \
  X(LC_INT64, "int64", int64_t, LC_KIND_INTEGER, true, 63, 0, LC_INT64) \
  X(LC_UINT8, "uint8", uint8_t, LC_KIND_INTEGER, false, 8, 0, LC_UINT8) \
  X(LC_UINT16, "uint16", uint16_t, LC_KIND_INTEGER, false, 16, 0, LC_UINT16) \
  X(LC_UINT32, "uint32", uint32_t, LC_KIND_INTEGER, false, 32, 0, LC_UINT32) \
  X(LC_UINT64, "uint64", uint64_t, LC_KIND_INTEGER, false, 64, 0, LC_UINT64)
#define LC_FLOAT_DTYPES(X) \
  X(LC_FLOAT32, "float32", float, LC_KIND_FLOAT, true, 24, 8, LC_FLOAT32) \
  X(LC_FLOAT64, "float64", double, LC_KIND_FLOAT, true, 53, 11, LC_FLOAT64)
#define LC_NATIVE_DTYPES(X) \
  X(LC_BOOL, "bool", bool, LC_KIND_BOOL, false, 1, 0, LC_BOOL) \
  LC_INTEGER_DTYPES(X) \
  LC_FLOAT_DTYPES(X)
#define LC_HALF_DTYPES(X) \
  X(LC_FLOAT16, "float16", lc_float16, LC_KIND_FLOAT, true, 11, 5, LC_FLOAT32) \
  X(LC_BFLOAT16, "bfloat16", lc_bfloat16, LC_KIND_FLOAT, true, 8, 8, LC_FLOAT32)
#define LC_REAL_DTYPES(X) LC_NATIVE_DTYPES(X) LC_HALF_DTYPES(X)
#define LC_DTYPES(X) \
  LC_REAL_DTYPES(X) \
  X(LC_COMPLEX64, "complex64", lc_complex64, LC_KIND_COMPLEX, true, 24, 8, LC_FLOAT32) \
  X(LC_COMPLEX128, "complex128", lc_complex128, LC_KIND_COMPLEX, true, 53, 11, LC_FLOAT64)

#define LC_ENUMERATOR(id, ...) id,
typedef enum { LC_DTYPES(LC_ENUMERATOR) LC_DTYPE_COUNT } lc_dtype;

/* Stands where the caller left the dtype to be inferred. */
#define LC_ANY_DTYPE LC_DTYPE_COUNT

typedef struct {
  const char *name, *c_name;
  lc_kind kind;
  bool is_signed;
  int digits, exponent_bits, width;
  lc_dtype native;
} lc_dtype_info;

#define LC_DTYPE_INFO(id, name, T, kind, is_signed, digits, exponent_bits, native) \
  case id: { \
    lc_dtype_info info = {name, #T, kind, is_signed, digits, exponent_bits, sizeof(T), native}; \
    return info; \
  }

/* A switch, because device code cannot see a table on the host. */
LC_INLINE lc_dtype_info lc_dtype_describe(lc_dtype dtype) {
  switch (dtype) {
    LC_DTYPES(LC_DTYPE_INFO)
  default: __builtin_unreachable();
  }
}

LC_INLINE lc_kind lc_kind_of(lc_dtype dtype) { return lc_dtype_describe(dtype).kind; }
LC_INLINE bool lc_is_float(lc_dtype dtype) { return lc_kind_of(dtype) == LC_KIND_FLOAT; }
LC_INLINE bool lc_is_signed(lc_dtype dtype) { return lc_dtype_describe(dtype).is_signed; }
LC_INLINE int lc_width(lc_dtype dtype) { return lc_dtype_describe(dtype).width; }

LC_INLINE lc_dtype lc_native_dtype(lc_dtype dtype) { return lc_dtype_describe(dtype).native; }
LC_INLINE bool lc_is_complex(lc_dtype dtype) { return lc_kind_of(dtype) == LC_KIND_COMPLEX; }
LC_INLINE bool lc_is_half(lc_dtype dtype) { return lc_is_float(dtype) && lc_width(dtype) == 2; }
/* That of a complex number's parts, and any other itself. */
LC_INLINE lc_dtype lc_part_dtype(lc_dtype dtype) {
  return lc_is_complex(dtype) ? lc_native_dtype(dtype) : dtype;
}

/* For moving elements of up to 8 bytes with all their bits. */
LC_INLINE lc_dtype lc_bits_dtype(lc_dtype dtype) {
  int width = lc_width(dtype);
  return width == 1 ? LC_UINT8 : width == 2 ? LC_UINT16 : width == 4 ? LC_UINT32 : LC_UINT64;
}

LC_INLINE bool lc_is_unsigned(lc_dtype dtype) {
  return lc_kind_of(dtype) == LC_KIND_INTEGER && !lc_is_signed(dtype);
}

/* Whether values of one dtype may be stored in another without astype. */
LC_INLINE bool lc_may_store(lc_dtype from, lc_dtype to) {
  return from == LC_BOOL || lc_kind_of(from) == lc_kind_of(to) || lc_is_complex(to) ||
         (lc_is_float(to) && !lc_is_complex(from));
}

/* The 8-byte dtype that an lc_scalar holds a dtype's elements in. */
LC_INLINE lc_dtype lc_wide_dtype(lc_dtype dtype) {
  return lc_is_float(dtype) ? LC_FLOAT64 : dtype == LC_UINT64 ? LC_UINT64 : LC_INT64;
}

/* One element of any dtype, kept in the first bytes. */
typedef union {
  uint64_t u;
  int64_t i;
  double f;
  float single;
  bool b;
} lc_scalar;

/* Constant expressions that classify a C type, for code that is written once for all of them. */
#define LC_IS_BOOL(T) ((T)2 == (T)1)
#define LC_IS_FLOAT(T) ((T)1 / 2 != 0)
#define LC_IS_SIGNED(T) ((T)(-1) < (T)1)
#define LC_ALL_BITS(T) (~(uint64_t)0 >> (64 - 8 * sizeof(T)))
#define LC_INTEGER_MAX(T) (LC_ALL_BITS(T) >> LC_IS_SIGNED(T))
#define LC_INTEGER_MIN(T) (LC_IS_SIGNED(T) ? -(int64_t)(LC_ALL_BITS(T) >> 1) - 1 : 0)

/* A float as a T. C leaves out-of-range integers undefined; here they saturate, with NaN as 0. The
   bounds are powers of two, which a float holds. */
#define LC_FROM_FLOAT(T, x) \
  (LC_IS_FLOAT(T) || LC_IS_BOOL(T)                    ? (T)(x) \
   : (x) != (x)                                       ? (T)0 \
   : (x) <= (float)LC_INTEGER_MIN(T)                  ? (T)LC_INTEGER_MIN(T) \
   : (x) >= 2 * (float)((LC_INTEGER_MAX(T) >> 1) + 1) ? (T)LC_INTEGER_MAX(T) \
                                                      : (T)(x))

/* Keeps the compiler from narrowing the work on either side to 16 bits, which ptxas gets wrong. */
LC_INLINE int32_t lc_in_32_bits(int32_t value) {
#ifdef __CUDA_ARCH__
  asm("" : "+r"(value));
#endif
  return value;
}

#define LC_CASE_LOAD_INTEGER(id, name, T, ...) \
  case id: \
    return sizeof(T) < 4 ? lc_in_32_bits((int32_t)((const T *)data)[index]) \
                         : (int64_t)((const T *)data)[index];

/* An element of a bool or integer dtype; uint64 as its bit pattern. */
LC_INLINE int64_t lc_load_integer(const void *data, lc_dtype dtype, int64_t index) {
  switch (dtype) {
    LC_INTEGER_DTYPES(LC_CASE_LOAD_INTEGER)
  default: return ((const uint8_t *)data)[index] != 0;
  }
}

LC_INLINE double lc_load_float(const void *data, lc_dtype dtype, int64_t index) {
  if (dtype == LC_FLOAT32) return ((const float *)data)[index];
  if (dtype == LC_FLOAT64) return ((const double *)data)[index];
  return dtype == LC_FLOAT16 ? lc_from_float16(((const lc_float16 *)data)[index])
                             : lc_from_bfloat16(((const lc_bfloat16 *)data)[index]);
}

LC_INLINE void lc_store_integer(void *data, lc_dtype dtype, int64_t index, int64_t value) {
  switch (lc_width(dtype)) {
  case 1: ((uint8_t *)data)[index] = (uint8_t)value; break;
  case 2: ((uint16_t *)data)[index] = (uint16_t)lc_in_32_bits((int32_t)value); break;
  case 4: ((uint32_t *)data)[index] = (uint32_t)value; break;
  default: ((int64_t *)data)[index] = value;
  }
}

/* As float32 or a half. */
LC_INLINE void lc_store_single(void *data, lc_dtype dtype, int64_t index, float value) {
  if (dtype == LC_FLOAT32) ((float *)data)[index] = value;
  else if (dtype == LC_FLOAT16) ((lc_float16 *)data)[index] = lc_to_float16(value);
  else ((lc_bfloat16 *)data)[index] = lc_to_bfloat16(value);
}

LC_INLINE void lc_store_float(void *data, lc_dtype dtype, int64_t index, double value) {
  if (dtype == LC_FLOAT32) ((float *)data)[index] = (float)value;
  else if (dtype == LC_FLOAT64) ((double *)data)[index] = value;
  else lc_store_single(data, dtype, index, lc_round_to_odd(value));
}

LC_INLINE int64_t lc_min(int64_t a, int64_t b) { return a < b ? a : b; }
LC_INLINE int64_t lc_max(int64_t a, int64_t b) { return a > b ? a : b; }
LC_INLINE int64_t lc_ceil_div(int64_t a, int64_t b) { return a / b + (a % b != 0); }

#endif
