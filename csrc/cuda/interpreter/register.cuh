/* Vec4s whose dtype is known only at run time. */
#ifndef LC_REGISTER_CUH
#define LC_REGISTER_CUH

#include <type_traits>

#include "cuda/common/vec4.cuh"
#include "cuda/interpreter/handler_ids.h"

/* A vec4 of any dtype, in the first bytes. */
using lc_register = lc_vec4<uint64_t>;

template <class T> LC_DEVICE lc_vec4<T> lc_as(const lc_register &bits) {
  lc_vec4<T> vec4;
  memcpy(&vec4, &bits, sizeof vec4);
  return vec4;
}

template <class T> LC_DEVICE lc_register lc_bits(lc_vec4<T> vec4) {
  lc_register bits = {};
  memcpy(&bits, &vec4, sizeof vec4);
  return bits;
}

/* Calls body with a zero of an unsigned type as wide as the dtype. */
template <class Body> LC_DEVICE auto lc_by_width(unsigned dtype, Body body) {
  if (lc_has_width(dtype, 4)) return body(uint32_t());
  if (lc_has_width(dtype, 8)) return body(uint64_t());
  return lc_has_width(dtype, 1) ? body(uint8_t()) : body(uint16_t());
}

/* Casts pass through a type that holds the value exactly. It has 64 bits only if it must, since
   most GPUs are slow to convert those. */
template <class T> LC_DEVICE lc_register lc_widened(const lc_register &bits, lc_dtype &source) {
  auto through = [&](auto zero, lc_dtype dtype) {
    source = dtype;
    return lc_bits(lc_cast<decltype(zero)>(lc_as<T>(bits)));
  };
  if constexpr (lc_stores_half<T> || lc_same<T, float>) return through(float(), LC_FLOAT32);
  else if constexpr (lc_same<T, double>) return through(double(), LC_FLOAT64);
  else if constexpr (lc_same<T, uint64_t>) return through(uint64_t(), LC_UINT64);
  else if constexpr (sizeof(T) < 4 || lc_same<T, int32_t>) return through(int32_t(), LC_INT32);
  else return through(int64_t(), LC_INT64);
}

template <class T> LC_DEVICE lc_register lc_narrowed(const lc_register &wide, lc_dtype source) {
  switch (source) {
  case LC_FLOAT32: return lc_bits(lc_cast<T>(lc_as<float>(wide)));
  case LC_FLOAT64: return lc_bits(lc_cast<T>(lc_as<double>(wide)));
  case LC_INT32: return lc_bits(lc_cast<T>(lc_as<int32_t>(wide)));
  case LC_INT64: return lc_bits(lc_cast<T>(lc_as<int64_t>(wide)));
  default: return lc_bits(lc_cast<T>(wide));
  }
}

static __device__ __noinline__ lc_register lc_converted(lc_register bits, lc_dtype from,
                                                        lc_dtype to) {
  lc_dtype source = LC_INT64;
#define LC_CASE_WIDEN(id, name, T, ...) \
  case id: \
    bits = lc_widened<T>(bits, source); \
    break;
#define LC_CASE_NARROW(id, name, T, ...) \
  case id: return lc_narrowed<T>(bits, source);
  switch (from) {
    LC_REAL_DTYPES(LC_CASE_WIDEN)
  default: break;
  }
  switch (to) {
    LC_REAL_DTYPES(LC_CASE_NARROW)
  default: return bits;
  }
}

LC_DEVICE lc_register lc_recast(const lc_register &bits, unsigned from, unsigned to) {
  return from == to ? bits : lc_converted(bits, (lc_dtype)from, (lc_dtype)to);
}

/* Makes the operands of an exact comparison into doubles that compare as they do. */
static __device__ __noinline__ lc_several<lc_register, 2>
lc_comparable(lc_register a, unsigned a_dtype, lc_register b, unsigned b_dtype) {
  auto lost = [](const lc_register &bits, unsigned dtype) {
    return dtype == LC_UINT64  ? lc_residues(bits)
           : dtype == LC_INT64 ? lc_residues(lc_as<int64_t>(bits))
                               : lc_vec4<double>();
  };
  lc_vec4<double> x = lc_as<double>(lc_recast(a, a_dtype, LC_FLOAT64)),
                  y = lc_as<double>(lc_recast(b, b_dtype, LC_FLOAT64));
  lc_break_ties(x, y, lost(a, a_dtype), lost(b, b_dtype));
  return {{lc_bits(x), lc_bits(y)}};
}

template <int Op, class T> __device__ __noinline__ T lc_called(T a, T b) {
  return lc_op_traits<Op>::apply(a, b, b);
}

/* Long arithmetic is called, not copied four times, which keeps the code small and quick to
   build. */
template <int Op, lc_cost Cost, class T>
LC_DEVICE lc_register lc_operate_as(lc_vec4<T> a, lc_vec4<T> b, lc_vec4<T> c) {
  if constexpr (Cost == LC_LIGHT ||
                (Cost == LC_HEAVY && LC_IS_FLOAT(T) && lc_op_traits<Op>::has_own_kernels)) {
    a = lc_compute<Op>(a, b, c);
  } else {
#pragma unroll
    for (int k = 0; k < LC_VEC4; k++) a.at[k] = lc_called<Op>(a.at[k], b.at[k]);
  }
  if constexpr (lc_op_traits<Op>::is_test) return lc_bits(lc_cast<bool>(a));
  else return lc_bits(a);
}

template <class T>
LC_DEVICE lc_register lc_operate(unsigned op, const lc_register &a, const lc_register &b,
                                 const lc_register &c) {
#define LC_CASE_OPERATE(id, name, arity, domain, form, cost, ...) \
  case id: \
    if constexpr (LC_COMPUTES_IN(domain, T)) \
      return lc_operate_as<id, cost>(lc_as<T>(a), lc_as<T>(b), lc_as<T>(c)); \
    break;
  switch (op) { LC_OPS(LC_CASE_OPERATE) }
  return a;
}

#endif
