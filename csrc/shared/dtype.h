/* Element types. C, nvcc and NVRTC all compile this header. */
#ifndef LC_DTYPE_H
#define LC_DTYPE_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __CUDACC__
#define LC_INLINE static __host__ __device__ __forceinline__
#else
#define LC_INLINE static inline
#endif

#define LC_MAX_DIMS 8

typedef enum { LC_KIND_BOOL, LC_KIND_INTEGER, LC_KIND_FLOAT } lc_kind;

/* X(enumerator, name, C type, kind, whether it has negative values, binary digits of precision) */
#define LC_INTEGER_DTYPES(X) \
  X(LC_INT8, "int8", int8_t, LC_KIND_INTEGER, true, 7) \
  X(LC_INT16, "int16", int16_t, LC_KIND_INTEGER, true, 15) \
  X(LC_INT32, "int32", int32_t, LC_KIND_INTEGER, true, 31) \
  X(LC_INT64, "int64", int64_t, LC_KIND_INTEGER, true, 63) \
  X(LC_UINT8, "uint8", uint8_t, LC_KIND_INTEGER, false, 8) \
  X(LC_UINT16, "uint16", uint16_t, LC_KIND_INTEGER, false, 16) \
  X(LC_UINT32, "uint32", uint32_t, LC_KIND_INTEGER, false, 32) \
  X(LC_UINT64, "uint64", uint64_t, LC_KIND_INTEGER, false, 64)
#define LC_FLOAT_DTYPES(X) \
  X(LC_FLOAT32, "float32", float, LC_KIND_FLOAT, true, 24) \
  X(LC_FLOAT64, "float64", double, LC_KIND_FLOAT, true, 53)
#define LC_DTYPES(X) \
  X(LC_BOOL, "bool", bool, LC_KIND_BOOL, false, 1) \
  LC_INTEGER_DTYPES(X) \
  LC_FLOAT_DTYPES(X)

#define LC_ENUMERATOR(id, ...) id,
typedef enum { LC_DTYPES(LC_ENUMERATOR) LC_DTYPE_COUNT } lc_dtype;

/* Stands where the caller left the dtype to be inferred. */
#define LC_ANY_DTYPE LC_DTYPE_COUNT

typedef struct {
  const char *name, *c_name;
  lc_kind kind;
  bool is_signed;
  int digits, width;
} lc_dtype_info;

#define LC_DTYPE_INFO(id, name, T, kind, is_signed, digits) \
  case id: { \
    lc_dtype_info info = {name, #T, kind, is_signed, digits, sizeof(T)}; \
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

LC_INLINE bool lc_is_unsigned(lc_dtype dtype) {
  return lc_kind_of(dtype) == LC_KIND_INTEGER && !lc_is_signed(dtype);
}

/* Whether values of one dtype may be stored in another without astype. */
LC_INLINE bool lc_may_store(lc_dtype from, lc_dtype to) {
  return from == LC_BOOL || lc_is_float(to) || lc_kind_of(from) == lc_kind_of(to);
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

/* A float as a T. C leaves out-of-range integers undefined; here they saturate, with NaN as 0. */
#define LC_FROM_FLOAT(T, x) \
  (LC_IS_FLOAT(T) || LC_IS_BOOL(T)    ? (T)(x) \
   : (x) != (x)                       ? (T)0 \
   : (x) <= (double)LC_INTEGER_MIN(T) ? (T)LC_INTEGER_MIN(T) \
   : (x) >= (double)LC_INTEGER_MAX(T) ? (T)LC_INTEGER_MAX(T) \
                                      : (T)(x))

#define LC_CASE_LOAD_INTEGER(id, name, T, ...) \
  case id: return (int64_t)((const T *)data)[index];

/* An element of a bool or integer dtype; uint64 as its bit pattern. */
LC_INLINE int64_t lc_load_integer(const void *data, lc_dtype dtype, int64_t index) {
  switch (dtype) {
    LC_INTEGER_DTYPES(LC_CASE_LOAD_INTEGER)
  default: return ((const uint8_t *)data)[index] != 0;
  }
}

LC_INLINE double lc_load_float(const void *data, lc_dtype dtype, int64_t index) {
  return dtype == LC_FLOAT32 ? ((const float *)data)[index] : ((const double *)data)[index];
}

LC_INLINE void lc_store_integer(void *data, lc_dtype dtype, int64_t index, int64_t value) {
  switch (lc_width(dtype)) {
  case 1: ((uint8_t *)data)[index] = (uint8_t)value; break;
  case 2: ((uint16_t *)data)[index] = (uint16_t)value; break;
  case 4: ((uint32_t *)data)[index] = (uint32_t)value; break;
  default: ((int64_t *)data)[index] = value;
  }
}

LC_INLINE void lc_store_float(void *data, lc_dtype dtype, int64_t index, double value) {
  if (dtype == LC_FLOAT32) ((float *)data)[index] = (float)value;
  else ((double *)data)[index] = value;
}

LC_INLINE int64_t lc_min(int64_t a, int64_t b) { return a < b ? a : b; }
LC_INLINE int64_t lc_max(int64_t a, int64_t b) { return a > b ? a : b; }
LC_INLINE int64_t lc_ceil_div(int64_t a, int64_t b) { return a / b + (a % b != 0); }

#endif
