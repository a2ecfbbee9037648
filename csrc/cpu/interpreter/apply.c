/* One contiguous loop for each operation and dtype. */
#include "cpu/cpu.h"

#ifdef __clang__
#define INDEPENDENT
#else
#define INDEPENDENT _Pragma("GCC ivdep")
#endif

#define LOOP(id, arity, domain, form, result) \
  case id: \
    if (!LC_COMPUTES_IN(domain, T)) break; \
    INDEPENDENT for (int64_t k = 0; k < count; k++) { \
      T a = x[k], b = (arity) > 1 ? y[k] : a, c = (arity) > 2 ? z[k] : b; \
      (void)c; \
      __typeof__(result) value = (result); \
      if ((form) == LC_TEST) ((bool *)out)[k] = (bool)value; \
      else ((T *)out)[k] = (T)value; \
    } \
    break;
#define INTEGER_LOOP(id, name, arity, domain, form, cost, own_kernels, integers, integer, real) \
  LOOP(id, arity, domain, form, integer)
#define FLOAT_LOOP(id, name, arity, domain, form, cost, own_kernels, integers, integer, real) \
  LOOP(id, arity, domain, form, real)

/* The result is apart from each input, or else in just the same place. */
#define DEFINE_APPLY(dtype, Type, LOOPS, VECTORIZED) \
  VECTORIZED static void apply_##dtype(lc_op op, void *results, const void *const *in, \
                                       unsigned constants, int64_t total) { \
    typedef Type T; \
    int64_t width = lc_op_describe(op)->form == LC_TEST ? 1 : sizeof(T); \
    for (int64_t done = 0, count; done < total; done += count) { \
      const T *x = (const T *)in[0] + (constants & 1 ? 0 : done), \
              *y = (const T *)in[1] + (constants & 2 ? 0 : done), \
              *z = (const T *)in[2] + (constants & 4 ? 0 : done); \
      void *out = (char *)results + done * width; \
      count = constants ? lc_min(LC_CHUNK, total - done) : total; \
      switch (op) { \
        LC_OPS(LOOPS) \
      default: break; \
      } \
    } \
  }
#define DEFINE_FOR_INTEGERS(dtype, name, Type, ...) \
  DEFINE_APPLY(dtype, Type, INTEGER_LOOP, LC_VECTORIZED)
#define DEFINE_FOR_FLOATS(dtype, name, Type, ...) \
  DEFINE_APPLY(dtype, Type, FLOAT_LOOP, LC_WIDELY_VECTORIZED)
DEFINE_APPLY(LC_BOOL, bool, INTEGER_LOOP, LC_VECTORIZED)
LC_INTEGER_DTYPES(DEFINE_FOR_INTEGERS)
LC_FLOAT_DTYPES(DEFINE_FOR_FLOATS)

/* The squares are exact, and cannot overflow. */
LC_WIDELY_VECTORIZED static void hypot_of_singles(float *out, const float *x, const float *y,
                                                  int64_t count) {
  INDEPENDENT for (int64_t k = 0; k < count; k++) {
    double a = x[k], b = y[k];
    float length = (float)sqrt(a * a + b * b);
    bool is_infinite = (fabsf(x[k]) == INFINITY) | (fabsf(y[k]) == INFINITY);
    out[k] = is_infinite ? INFINITY : length;
  }
}

/* Doubles leave a few products nearly exact. A root has to be positive, as the C library's is. */
LC_WIDELY_VECTORIZED static void raise_singles(float *out, const float *x, int twice,
                                               int64_t count) {
  double powers[LC_CHUNK];
  for (int64_t k = 0; k < count; k++)
    powers[k] = twice % 2 == 0 ? 1 : sqrt(x[k] == -INFINITY ? INFINITY : (double)x[k]);
  for (int left = abs(twice) / 2; left > 0; left--)
    for (int64_t k = 0; k < count; k++) powers[k] *= x[k];
  for (int64_t k = 0; k < count; k++) {
    double power = twice % 2 == 0 ? powers[k] : fabs(powers[k]);
    out[k] = (float)(twice < 0 ? 1 / power : power);
  }
}

static bool is_small_power(float exponent) {
  return fabsf(exponent) <= LC_MOST_KNOWN_POWER && 2 * exponent == rintf(2 * exponent);
}

void lc_cpu_apply(lc_op op, lc_dtype dtype, void *out, const void *const *in, unsigned constants,
                  int64_t count) {
  if (op == LC_HYPOT && dtype == LC_FLOAT32) {
    for (int64_t done = 0; done < count; done += LC_CHUNK)
      hypot_of_singles((float *)out + done, (const float *)in[0] + (constants & 1 ? 0 : done),
                       (const float *)in[1] + (constants & 2 ? 0 : done),
                       lc_min(LC_CHUNK, count - done));
    return;
  }
  if (op == LC_POW && dtype == LC_FLOAT32 &&
      (!(constants & 2) || is_small_power(*(const float *)in[1]))) {
    for (int64_t done = 0, run; done < count; done += run) {
      const float *x = (const float *)in[0] + (constants & 1 ? 0 : done);
      float exponent = ((const float *)in[1])[constants & 2 ? 0 : done];
      run = constants & 2 ? lc_min(LC_CHUNK, count - done) : 1;
      if (is_small_power(exponent)) raise_singles((float *)out + done, x, (int)(2 * exponent), run);
      else ((float *)out)[done] = powf(*x, exponent);
    }
    return;
  }
#define APPLY(id, ...) \
  case id: apply_##id(op, out, in, constants, count); break;
  switch (dtype) {
    LC_NATIVE_DTYPES(APPLY)
  default: break;
  }
}
