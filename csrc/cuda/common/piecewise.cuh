/* Operands that have breakpoints, or no memory. nvcc and NVRTC both compile this header. */
#ifndef LC_PIECEWISE_CUH
#define LC_PIECEWISE_CUH

#include "cuda/common/vec4.cuh"
#include "shared/breakpoint.h"

/* Those of a vec4's elements, in two parts, either of which other operands may have too. */
struct lc_indices {
  lc_int row, column[LC_VEC4];
};

LC_DEVICE lc_int lc_column_of(lc_layout layout, const lc_place &place, int k) {
  return place.column + k * (layout.spread ? LC_WARP : 1);
}

/* For any dimension but the innermost. */
LC_DEVICE lc_int lc_coordinate(const lc_walk &walk, lc_layout layout, lc_place place, int dim) {
  if (dim == 1) return place.second;
  for (int d = 2; d < dim; d++) lc_divide(place.rest, walk.steps[d]);
  return dim == layout.ndim - 1 ? place.rest : lc_divide(place.rest, walk.steps[dim]);
}

LC_DEVICE lc_indices lc_linear_indices(const lc_walk &walk, lc_layout layout,
                                       const lc_accessor &accessor, int mode, lc_place place) {
  lc_indices at;
#pragma unroll
  for (int k = 0; k < LC_VEC4; k++)
    at.column[k] = lc_column_of(layout, place, k) * lc_stride(accessor, mode);
  place.column = 0;
  at.row = lc_offset(walk, layout, accessor, place, mode);
  return at;
}

/* `dim` and `kind` are the breakpoint's own. They come apart so that they can be constants. */
LC_DEVICE lc_indices lc_pass_breakpoint(const lc_walk &walk, lc_layout layout,
                                        const lc_place &place, const lc_breakpoint &point, int dim,
                                        int kind, lc_indices at) {
  auto correction = [&](lc_int i) -> lc_int {
    if (kind >= LC_DIVIDES) return lc_divide(i, point.start), (lc_int)point.jump * i;
    return i < (lc_int)point.start
               ? 0
               : (lc_int)point.jump + (kind == LC_BENDS ? (lc_int)point.slope * i : 0);
  };
  if (dim > 0) at.row += correction(lc_coordinate(walk, layout, place, dim));
#pragma unroll
  for (int k = 0; k < LC_VEC4; k++)
    if (dim == 0)
      at.column[k] += correction(lc_column_of(layout, place, kind == LC_DIVIDES_VEC4S ? 0 : k));
  return at;
}

template <class T>
LC_DEVICE lc_vec4<T> lc_load_at(const lc_accessor &accessor, int mode, int count,
                                const lc_indices &at) {
  const T *data = (const T *)accessor.data, *first = data + (at.row + at.column[0]);
  bool is_packed =
      mode == LC_PACKED || (mode == LC_PACKED_IN_PIECES && at.column[1] == at.column[0] + 1 &&
                            (size_t)first % sizeof(lc_vec4<T>) == 0);
  if (mode == LC_UNIFORM) {
    T value = count > 0 ? *first : T();
    return {{value, value, value, value}};
  }
  if (is_packed && count == LC_VEC4) return *(const lc_vec4<T> *)first;
  lc_vec4<T> values;
#pragma unroll
  for (int k = 0; k < LC_VEC4; k++)
    values.at[k] = k < count ? first[at.column[k] - at.column[0]] : T();
  return values;
}

template <class T>
LC_DEVICE lc_vec4<T> lc_indices_as(const lc_accessor &accessor, const lc_indices &at) {
  lc_vec4<T> values;
#pragma unroll
  for (int k = 0; k < LC_VEC4; k++)
    values.at[k] = (T)(accessor.first_index + at.row + at.column[k]);
  return values;
}

#endif
