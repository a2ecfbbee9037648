/* Random numbers within a program. nvcc and NVRTC both compile this header. */
#ifndef LC_DRAW_CUH
#define LC_DRAW_CUH

#include "cuda/common/vec4.cuh"
#include "shared/random.h"

/* `first` is a multiple of 4. */
template <class T>
LC_DEVICE lc_vec4<T> lc_draw_vec4(lc_draw draw, const void *state, bool normal, int64_t first) {
  constexpr int EACH = LC_IS_FLOAT(T) ? sizeof(lc_random_block) / sizeof(T) : 1;
  lc_vec4<T> values;
  draw = lc_draw_from(draw, state);
#pragma unroll
  for (int k = 0; k < LC_VEC4; k += EACH) {
    lc_random_block block = lc_philox(&draw, (uint64_t)(first + k) / EACH);
    if constexpr (LC_IS_FLOAT(T)) {
      block = EACH == 4 ? lc_random_singles(block, normal) : lc_random_doubles(block, normal);
      memcpy(&values.at[k], &block, sizeof block);
    } else {
      values.at[k] = (T)lc_random_integer(block, &draw);
    }
  }
  return values;
}

#endif
