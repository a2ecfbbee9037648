/* One contiguous loop for each operation and dtype. */
#include "cpu/cpu.h"

#define LOOP(id, arity, domain, form, result) \
  case id: \
    for (int64_t k = 0; LC_COMPUTES_IN(domain, T) && k < count; k++) { \
      T a = x[k], b = (arity) > 1 ? y[k] : a, c = (arity) > 2 ? z[k] : b; \
      (void)c; \
      __typeof__(result) value = (result); \
      if ((form) == LC_TEST) ((bool *)out)[k] = (bool)value; \
      else ((T *)out)[k] = (T)value; \
    } \
    break;
#define INTEGER_LOOP(id, name, arity, domain, form, effort, own_kernels, integer, real) \
  LOOP(id, arity, domain, form, integer)
#define FLOAT_LOOP(id, name, arity, domain, form, effort, own_kernels, integer, real) \
  LOOP(id, arity, domain, form, real)

#define DEFINE_APPLY(dtype, Type, LOOPS) \
  static void apply_##dtype(lc_op op, void *out, const void *const *in, int64_t count) { \
    typedef Type T; \
    const T *x = in[0], *y = in[1], *z = in[2]; \
    switch (op) { \
      LC_OPS(LOOPS) \
    default: break; \
    } \
  }
#define DEFINE_FOR_INTEGERS(dtype, name, Type, ...) DEFINE_APPLY(dtype, Type, INTEGER_LOOP)
#define DEFINE_FOR_FLOATS(dtype, name, Type, ...) DEFINE_APPLY(dtype, Type, FLOAT_LOOP)
DEFINE_APPLY(LC_BOOL, bool, INTEGER_LOOP)
LC_INTEGER_DTYPES(DEFINE_FOR_INTEGERS)
LC_FLOAT_DTYPES(DEFINE_FOR_FLOATS)

#define APPLY(dtype, ...) apply_##dtype,
static void (*const apply[])(lc_op, void *, const void *const *,
                             int64_t) = {LC_NATIVE_DTYPES(APPLY)};

void lc_cpu_apply(lc_op op, lc_dtype dtype, void *out, const void *const *in, int64_t count) {
  apply[dtype](op, out, in, count);
}
