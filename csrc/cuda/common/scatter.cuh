/* Adding a vec4 to the entries of a table that its indices pick. */
#ifndef LC_SCATTER_CUH
#define LC_SCATTER_CUH

#include "cuda/common/atomic.cuh"
#include "cuda/common/vec4.cuh"

/* From sm_90 on, four neighbours take one instruction. It has atomicAdd's fault with subnormals. */
template <class T> LC_DEVICE bool lc_add_together(T *address, lc_vec4<T> values) {
#if __CUDA_ARCH__ >= 900
  if constexpr (lc_same<T, float>) {
    bool may = (uintptr_t)address % sizeof values == 0;
#pragma unroll
    for (int k = 0; k < LC_VEC4; k++) may &= fabsf(values.at[k]) >= 0x1p-101f;
    if (may)
      asm volatile("red.global.add.v4.f32 [%0], {%1, %2, %3, %4};" ::"l"(address),
                   "f"(values.at[0]), "f"(values.at[1]), "f"(values.at[2]), "f"(values.at[3])
                   : "memory");
    return may;
  }
#endif
  return false;
}

template <class T, class Index>
LC_DEVICE void lc_scatter(const lc_walk &walk, lc_layout layout, const lc_accessor &accessor,
                          int mode, const lc_place &place, const lc_index_check &check,
                          int64_t pitch, lc_vec4<Index> indices, lc_vec4<T> values) {
  T *first = (T *)accessor.data + lc_offset(walk, layout, accessor, place, mode);
  int64_t spacing = lc_spacing(layout, accessor, mode), index = indices.at[0];
  bool is_one_entry = place.count == LC_VEC4 && spacing == 1 && index >= 1 && index <= check.bound;
#pragma unroll
  for (int k = 1; k < LC_VEC4; k++) is_one_entry &= indices.at[k] == indices.at[0];
  if (is_one_entry && lc_add_together(first + (index - 1) * pitch, values)) return;
#pragma unroll
  for (int k = 0; k < LC_VEC4; k++)
    if (k < place.count && lc_check_index(&check, (int64_t)indices.at[k]))
      lc_add_atomically(first + ((int64_t)indices.at[k] - 1) * pitch + k * spacing, values.at[k]);
}

#endif
