/* Atomic changes to elements of any width. nvcc and NVRTC both compile this header. */
#ifndef LC_ATOMIC_CUH
#define LC_ATOMIC_CUH

#include "cuda/common/element.cuh"

template <int Width> struct lc_word_for { using type = unsigned; };
template <> struct lc_word_for<8> { using type = unsigned long long; };

/* Replaces the element's bits with change(bits), inside its word, and returns the old ones. */
template <class T, class Change> LC_DEVICE T lc_update(T *address, Change change) {
  using Word = typename lc_word_for<sizeof(T)>::type;
  unsigned skew = (uintptr_t)address % sizeof(Word), shift = skew * 8;
  Word *word = (Word *)((char *)address - skew), seen = *(volatile Word *)word, expected;
  do {
    expected = seen;
    T held = (T)(seen >> shift), wanted = change(held);
    if (wanted != held)
      seen = atomicCAS(word, expected, expected ^ (Word)(T)(held ^ wanted) << shift);
  } while (seen != expected);
  return (T)(seen >> shift);
}

/* A warp's threads that share an address add in turn and swap once, or they would starve each
   other. */
LC_DEVICE float lc_add_by_swapping(unsigned *address, float value) {
  unsigned seen = *(volatile unsigned *)address, expected, lane;
  float before = __uint_as_float(seen);
  if (__float_as_uint(before + value) == seen) return before;
  asm("mov.u32 %0, %%laneid;" : "=r"(lane));
  unsigned peers = __match_any_sync(__activemask(), (unsigned long long)address),
           leader = __ffs(peers) - 1;
  seen = __shfl_sync(peers, seen, leader);
  do {
    float sum = __uint_as_float(expected = seen);
#pragma unroll 1
    for (unsigned left = peers; left; left &= left - 1) {
      unsigned next = __ffs(left) - 1;
      if (next == lane) before = sum;
      sum += __shfl_sync(peers, value, next);
    }
    if (lane == leader) seen = atomicCAS(address, expected, __float_as_uint(sum));
    seen = __shfl_sync(peers, seen, leader);
  } while (seen != expected);
  return before;
}

/* In global memory, atomicAdd takes float32 subnormals as 0. From 2^-101 up, a value is too large
   to be changed by one, and too coarse to leave one. */
template <class T> LC_DEVICE T lc_add_atomically(T *address, T value) {
  if constexpr (lc_same<T, float>)
    return fabsf(value) < 0x1p-101f ? lc_add_by_swapping((unsigned *)address, value)
                                    : atomicAdd(address, value);
  else if constexpr (lc_same<T, uint64_t>) return atomicAdd((unsigned long long *)address, value);
  else if constexpr (sizeof(T) >= 4) return atomicAdd(address, value);
  else return lc_update(address, [&](T held) { return (T)(held + value); });
}

#endif
