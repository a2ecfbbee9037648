/* Copies to shared memory that take no registers, so that any number can be on their way at
   once. */
#ifndef LC_ASYNC_COPY_CUH
#define LC_ASYNC_COPY_CUH

#include "cuda/common/element.cuh"

/* CUDA's own form goes past the nearest cache, and then all blocks queue for a broadcast
   operand. */
template <class T> LC_DEVICE void lc_fetch(T &shared, const T *global) {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(
                   (unsigned)__cvta_generic_to_shared(&shared)),
               "l"(global), "n"(sizeof(T))
               : "memory");
#else
  shared = *global;
#endif
}

LC_DEVICE void lc_await_fetches() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

#endif
