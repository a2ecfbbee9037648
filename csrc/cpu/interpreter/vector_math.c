#include "cpu/interpreter/vector_math.h"

#ifdef __x86_64__
/* The names follow the x86-64 vector function ABI. */
#define WITH_AVX2(op, name) "_ZGVdN8v_" #name "f", "_ZGVdN4v_" #name,
#define WITH_AVX512(op, name) "_ZGVeN16v_" #name "f", "_ZGVeN8v_" #name,

void lc_open_maths(lc_maths *maths) {
  static const char *const names[][2 * LC_OP_COUNT] = {{LC_VECTOR_FUNCTIONS(WITH_AVX2)},
                                                       {LC_VECTOR_FUNCTIONS(WITH_AVX512)}};
  if (maths->is_sought) return;
  maths->is_sought = true;
  bool is_wide = __builtin_cpu_supports("avx512dq");
  lc_library library = {"libmvec", "glibc 2.35 or later", {"libmvec.so.1"}, names[is_wide]};
  if (__builtin_cpu_supports("avx2") && lc_open_library(&(lc_error){0}, &library, maths))
    maths->vector_bytes = is_wide ? 64 : 32;
}

/* What is under `least` gives 0. The library would find that out one value at a time. */
#define CALL_EXP(T, size, least) \
  { \
    typedef T vector __attribute__((vector_size(size), aligned(sizeof(T)))); \
    for (int64_t at = 0; at < bytes; at += (size)) { \
      vector x = *(const vector *)(in + at); \
      typedef __typeof__(x < x) mask; \
      mask stays = ~(x < (T)(least)); \
      x = ((vector(*)(vector))function)((vector)((mask)x & stays)); \
      *(vector *)(out + at) = (vector)((mask)x & stays); \
    } \
  }
/* Floats and doubles travel in the same registers. */
#define DEFINE_CALLS(name, instructions, size) \
  __attribute__((target(instructions))) static void name(void (*function)(void), lc_op op, \
                                                         lc_dtype dtype, char *out, \
                                                         const char *in, int64_t bytes) { \
    typedef float any __attribute__((vector_size(size), aligned(4))); \
    if (op != LC_EXP) \
      for (int64_t at = 0; at < bytes; at += (size)) \
        *(any *)(out + at) = ((any(*)(any))function)(*(const any *)(in + at)); \
    else if (dtype == LC_FLOAT32) CALL_EXP(float, size, -104) \
    else CALL_EXP(double, size, -746) \
  }
DEFINE_CALLS(call_with_avx2, "avx2", 32)
DEFINE_CALLS(call_with_avx512, "avx512dq", 64)

/* The last few values fill a vector too, since the scalar functions round in another way. */
bool lc_apply_maths(const lc_maths *maths, lc_op op, lc_dtype dtype, void *out, const void *in,
                    int64_t count) {
#define CHOOSE(id, name) op == (id) ? maths->name##_of[dtype == LC_FLOAT64]:
  void (*function)(void) = maths->vector_bytes ? LC_VECTOR_FUNCTIONS(CHOOSE) NULL : NULL;
  if (!function) return false;
  __typeof__(&call_with_avx2) call = maths->vector_bytes == 64 ? call_with_avx512 : call_with_avx2;
  int64_t bytes = count * lc_width(dtype), rest = bytes % maths->vector_bytes, whole = bytes - rest;
  call(function, op, dtype, out, in, whole);
  if (rest == 0) return true;
  _Alignas(8) char last[64];
  lc_convert(last, dtype, 1, (const char *)in + whole, dtype, 0, 64 / lc_width(dtype));
  memcpy(last, (const char *)in + whole, (size_t)rest);
  call(function, op, dtype, last, last, maths->vector_bytes);
  memcpy((char *)out + whole, last, (size_t)rest);
  return true;
}
#else
void lc_open_maths(lc_maths *maths) {}

bool lc_apply_maths(const lc_maths *maths, lc_op op, lc_dtype dtype, void *out, const void *in,
                    int64_t count) {
  return false;
}
#endif
