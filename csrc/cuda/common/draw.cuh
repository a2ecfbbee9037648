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
    lc_random_block block = lc_philox_counter(&draw, (uint64_t)(first + k) / EACH);
#pragma unroll
    for (uint32_t round = 0; round < LC_PHILOX_ROUNDS; round++)
      lc_philox_round(block.bits, block.bits + 1, block.bits + 2, block.bits + 3, draw.seed, round);
    if constexpr (lc_same<T, float>) {
      for (int i = 0; i < EACH; i++) values.at[i] = lc_uniform_single(block.bits[i]);
      for (int i = 0; normal && i < EACH; i += 2) lc_make_normal(values.at + i);
    } else if constexpr (lc_same<T, double>) {
      block = lc_random_doubles(block, normal);
      memcpy(&values.at[k], &block, sizeof block);
    } else {
      values.at[k] = (T)lc_random_integer(block, &draw);
    }
  }
  return values;
}

#endif
