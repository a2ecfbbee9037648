/* Device code for single elements and small packs of them. nvcc and NVRTC both compile it. */
#ifndef LC_ELEMENT_CUH
#define LC_ELEMENT_CUH

#include "shared/arith.h"

#define LC_DEVICE static __device__ __forceinline__

#define LC_SMALL_GRID 4096

/* Waits until the kernel before has finished. A small one first lets the next start; in a large
   one, saying so would slow the turnover of blocks. */
LC_DEVICE void lc_await_predecessor() {
#if __CUDA_ARCH__ >= 900
  if (gridDim.x * gridDim.y <= LC_SMALL_GRID) asm volatile("griddepcontrol.launch_dependents;");
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

/* See lc_gpu_turn_round. */
LC_DEVICE unsigned lc_block_number(bool backwards) {
  return backwards ? gridDim.x - 1 - blockIdx.x : blockIdx.x;
}

LC_DEVICE int64_t lc_thread_number() { return (int64_t)blockIdx.x * blockDim.x + threadIdx.x; }

template <class T, int N> struct alignas(sizeof(T) * N < 16 ? sizeof(T) * N : 16) lc_pack {
  T at[N];
};

template <class T, int N> LC_DEVICE lc_pack<T, N> lc_repeat(lc_scalar scalar) {
  T value;
  memcpy(&value, &scalar, sizeof value);
  lc_pack<T, N> pack;
#pragma unroll
  for (int k = 0; k < N; k++) pack.at[k] = value;
  return pack;
}

/* `whole` promises N contiguous, aligned elements. Otherwise the first `count` are moved. */
template <int N, class T>
LC_DEVICE lc_pack<T, N> lc_load_pack(const T *first, bool whole, int64_t count,
                                     int64_t stride = 1) {
  if (whole) return *(const lc_pack<T, N> *)first;
  lc_pack<T, N> pack;
#pragma unroll
  for (int k = 0; k < N; k++) pack.at[k] = k < count ? first[k * stride] : T();
  return pack;
}

template <int N, class T>
LC_DEVICE void lc_store_pack(T *first, lc_pack<T, N> pack, bool whole, int64_t count,
                             int64_t stride = 1) {
  if (whole) {
    *(lc_pack<T, N> *)first = pack;
    return;
  }
#pragma unroll
  for (int k = 0; k < N; k++)
    if (k < count) first[k * stride] = pack.at[k];
}

template <class A, class B> constexpr bool lc_same = false;
template <class T> constexpr bool lc_same<T, T> = true;
template <class T>
constexpr bool lc_stores_half = lc_same<T, lc_float16> || lc_same<T, lc_bfloat16>;

template <class To, class From> LC_DEVICE To lc_wrap(From integer) {
  if constexpr (sizeof(To) == 2) return (To)lc_in_32_bits((int32_t)integer);
  else return (To)integer;
}

template <class To, class From> LC_DEVICE To lc_cast_one(From x) {
  if constexpr (lc_same<To, From>) return x;
  else if constexpr (lc_same<From, lc_float16>) return lc_cast_one<To>(lc_from_float16(x));
  else if constexpr (lc_same<From, lc_bfloat16>) return lc_cast_one<To>(lc_from_bfloat16(x));
  else if constexpr (lc_stores_half<To> && lc_same<From, double>)
    return lc_cast_one<To>(lc_round_to_odd(x));
  else if constexpr (lc_stores_half<To> && !lc_same<From, float>)
    return lc_cast_one<To>(
        sizeof x < 4 ? (float)x : lc_integer_to_odd_single((uint64_t)x, LC_IS_SIGNED(From)));
  else if constexpr (lc_same<To, lc_float16>) return lc_to_float16(x);
  else if constexpr (lc_same<To, lc_bfloat16>) return lc_to_bfloat16(x);
  else if constexpr (LC_IS_FLOAT(From)) return LC_FROM_FLOAT(To, x);
  else return lc_wrap<To>(x);
}

template <class To, class From, int N> LC_DEVICE lc_pack<To, N> lc_cast(lc_pack<From, N> from) {
  lc_pack<To, N> to;
#pragma unroll
  for (int k = 0; k < N; k++) to.at[k] = lc_cast_one<To>(from.at[k]);
  return to;
}

template <int Op> struct lc_op_traits;
#define LC_DEFINE_TRAITS(id, name, operands, on, form, op_cost, own_kernels, integers, \
                         for_integers, for_floats) \
  template <> struct lc_op_traits<id> { \
    static constexpr int arity = operands; \
    static constexpr lc_domain domain = on; \
    static constexpr lc_cost cost = op_cost; \
    static constexpr bool is_test = form == LC_TEST, has_own_kernels = own_kernels; \
    template <class T, class Wide> LC_DEVICE T on_integers(Wide a, Wide b, Wide c) { \
      return lc_wrap<T>(for_integers); \
    } \
    template <class T> LC_DEVICE T apply(T a, T b, T c) { \
      if constexpr (LC_IS_FLOAT(T)) return (T)(for_floats); \
      else if constexpr (sizeof(T) >= 4 || LC_IS_BOOL(T) || ((integers)&LC_SIGNLESS)) \
        return on_integers<T>(a, b, c); \
      else return on_integers<T>(lc_in_32_bits(a), lc_in_32_bits(b), lc_in_32_bits(c)); \
    } \
  };
LC_OPS(LC_DEFINE_TRAITS)

/* Tests give 0 or 1 as a T. */
template <int Op, class T, int N>
LC_DEVICE lc_pack<T, N> lc_compute(lc_pack<T, N> a, lc_pack<T, N> b, lc_pack<T, N> c) {
#pragma unroll
  for (int k = 0; k < N; k++) a.at[k] = lc_op_traits<Op>::apply(a.at[k], b.at[k], c.at[k]);
  return a;
}

template <class T, int N> LC_DEVICE lc_pack<double, N> lc_residues(lc_pack<T, N> values) {
  lc_pack<double, N> residues = {};
  if constexpr (sizeof(T) == 8 && !lc_same<T, double>) {
#pragma unroll
    for (int k = 0; k < N; k++)
      residues.at[k] = lc_residue((uint64_t)values.at[k], LC_IS_SIGNED(T));
  }
  return residues;
}

/* Where two doubles are equal, what they lost in rounding decides a comparison. */
template <int N>
LC_DEVICE void lc_break_ties(lc_pack<double, N> &a, lc_pack<double, N> &b,
                             lc_pack<double, N> lost_a, lc_pack<double, N> lost_b) {
#pragma unroll
  for (int k = 0; k < N; k++) {
    if (a.at[k] != b.at[k]) continue;
    a.at[k] = lost_a.at[k];
    b.at[k] = lost_b.at[k];
  }
}

#endif
