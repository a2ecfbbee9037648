/* Atomic changes to elements of any width. nvcc and NVRTC both compile this header. */
#ifndef LC_ATOMIC_CUH
#define LC_ATOMIC_CUH

#include "cuda/element.cuh"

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

template <class T> LC_DEVICE T lc_add_atomically(T *address, T value) {
  if constexpr (lc_same<T, uint64_t>) return atomicAdd((unsigned long long *)address, value);
  else if constexpr (sizeof(T) >= 4) return atomicAdd(address, value);
  else return lc_update(address, [&](T held) { return (T)(held + value); });
}

#endif
