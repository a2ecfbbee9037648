/* Host helpers for the launchers. */
#ifndef LC_LAUNCH_CUH
#define LC_LAUNCH_CUH

#include <type_traits>

#include "cuda/common/element.cuh"
#include "cuda/runtime/gpu.h"

/* Carries a type into a generic lambda. */
template <class T> struct lc_tag { using type = T; };
#define LC_TYPE_OF(tag) typename decltype(tag)::type

/* No parameter may be __restrict__, which would let loads move above lc_await_predecessor. */
template <class... Parameters>
static cudaError_t lc_launch(lc_gpu *gpu, void (*kernel)(Parameters...), dim3 grid,
                             unsigned threads, typename lc_tag<Parameters>::type... arguments) {
  void *addresses[] = {&arguments...};
  lc_launch_size size = {{grid.x, grid.y, 1}, {threads, 1, 1}};
  return lc_gpu_launch_built_in(gpu, (const void *)kernel, &size, addresses, 1);
}

/* A thread for each of `count` items. */
template <class Kernel, class... Arguments>
static cudaError_t lc_launch_each(lc_gpu *gpu, Kernel kernel, int64_t count,
                                  Arguments... arguments) {
  return lc_launch(gpu, kernel, (unsigned)lc_ceil_div(count, LC_BLOCK), LC_BLOCK, arguments...);
}

template <class Body> static auto lc_with_dtype(lc_dtype dtype, Body body) {
#define LC_CASE_DTYPE(id, name, T, ...) \
  case id: return body(lc_tag<T>());
  switch (dtype) {
    LC_INTEGER_DTYPES(LC_CASE_DTYPE)
    LC_FLOAT_DTYPES(LC_CASE_DTYPE)
  default: return body(lc_tag<bool>());
  }
}

/* For code that only moves bits. */
template <class Body> static auto lc_with_width(int width, Body body) {
  switch (width) {
  case 1: return body(lc_tag<uint8_t>());
  case 2: return body(lc_tag<uint16_t>());
  case 4: return body(lc_tag<uint32_t>());
  default: return body(lc_tag<uint64_t>());
  }
}

#endif
