/* The steps that the general kernel, the interpreter and every compiled program are made of. nvcc
   and NVRTC both compile this header. */
#ifndef LC_VEC4_CUH
#define LC_VEC4_CUH

#include "cuda/common/element.cuh"
#include "cuda/common/iteration.h"
#include "shared/fault.h"

#ifdef __CUDACC_RTC__
#define LC_IS_COMPILED true
#else
#define LC_IS_COMPILED false
#endif

/* Coordinates and offsets. A compiled program has them in 32 bits where they fit, since it would
   otherwise spend more time on them than on its values. */
#ifdef LC_NARROW
using lc_int = int32_t;
#else
using lc_int = int64_t;
#endif

LC_DEVICE lc_int lc_least(lc_int a, lc_int b) { return a < b ? a : b; }

template <class T> using lc_vec4 = lc_pack<T, LC_VEC4>;

template <class T, int N> struct lc_several { T at[N]; };

/* A thread's vec4. */
struct lc_place {
  lc_int column, second; /* along the two innermost dimensions */
  lc_int rest;           /* along all the others, as one number */
  int count;             /* of its elements that exist */
};

/* Returns the remainder. Dividing in 64 bits takes several times as long. */
template <class Int> LC_DEVICE Int lc_divide(Int &number, int64_t divisor) {
  Int quotient = sizeof(Int) == 8 && (number | divisor) >> 32
                     ? number / divisor
                     : (uint32_t)number / (uint32_t)divisor;
  Int remainder = number - quotient * (Int)divisor;
  number = quotient;
  return remainder;
}

/* Here and below, `layout` is the walk's own. It comes apart so that it can be a constant. */
LC_DEVICE int lc_count_at(const lc_walk &walk, lc_layout layout, lc_int column, bool inside) {
  if (LC_IS_COMPILED && layout.few_columns) return inside && column == 0 ? layout.few_columns : 0;
  lc_int left = (lc_int)walk.columns - column;
  if (layout.spread) left = (left + LC_WARP - 1) / LC_WARP;
  return !inside || left <= 0 ? 0 : layout.whole ? LC_VEC4 : (int)lc_least(LC_VEC4, left);
}

LC_DEVICE lc_place lc_place_at(const lc_walk &walk, lc_layout layout, lc_int column, lc_int row,
                               bool inside) {
  lc_place place = {column, row, row, lc_count_at(walk, layout, column, inside)};
  if (layout.ndim > 2) place.second = lc_divide(place.rest, walk.steps[1]);
  return place;
}

LC_DEVICE lc_place lc_locate(const lc_walk &walk, lc_layout layout, unsigned block) {
  lc_int rest = layout.patched ? block : (lc_int)block * LC_BLOCK + threadIdx.x;
  bool inside = rest < (lc_int)walk.count;
  lc_int vec4 = LC_IS_COMPILED && layout.few_columns ? 0
                : layout.ndim > 1                    ? lc_divide(rest, walk.steps[0])
                                                     : rest;
  if (layout.patched) vec4 = (vec4 << layout.patched) + (threadIdx.x & (1 << layout.patched) - 1);
  lc_int column =
      layout.spread ? (vec4 & -LC_WARP) * LC_VEC4 + (vec4 & (LC_WARP - 1)) : vec4 * LC_VEC4;
  lc_place place = lc_place_at(walk, layout, column, rest, inside);
  if (layout.patched)
    place.second = place.second * (LC_BLOCK >> layout.patched) + (threadIdx.x >> layout.patched);
  if (layout.patched && place.second >= (lc_int)walk.rows) place.count = 0;
  return place;
}

LC_DEVICE lc_place lc_locate_turn(lc_walk walk, lc_layout layout, unsigned block, int turn) {
  if (!layout.down) return lc_locate(walk, layout, block * layout.turns + turn);
  lc_int count = (lc_int)walk.count, rows = (lc_int)walk.steps[1];
  lc_divide(count, rows);
  walk.steps[1] = (rows + layout.turns - 1) / layout.turns;
  walk.count = count * walk.steps[1];
  lc_place place = lc_locate(walk, layout, block);
  place.second = place.second * layout.turns + turn;
  if (place.second >= (lc_int)walk.rows) place.count = 0;
  return place;
}

/* A compiled program has the mode as a constant. */
LC_DEVICE lc_int lc_stride(const lc_accessor &accessor, int mode) {
  bool is_known = LC_IS_COMPILED && mode != LC_STRIDED && mode != LC_PACKED_IN_PIECES;
  return is_known ? mode != LC_UNIFORM : (lc_int)accessor.stride[0];
}

LC_DEVICE lc_int lc_offset(const lc_walk &walk, lc_layout layout, const lc_accessor &accessor,
                           lc_place place, int mode = LC_STRIDED) {
  lc_int offset = place.column * lc_stride(accessor, mode);
  if (layout.ndim > 1) offset += place.second * (lc_int)accessor.stride[1];
#ifndef __CUDACC_RTC__
#pragma unroll 1
#endif
  for (int d = 2; d < layout.ndim - 1; d++)
    offset += lc_divide(place.rest, walk.steps[d]) * (lc_int)accessor.stride[d];
  return layout.ndim > 2 ? offset + place.rest * (lc_int)accessor.stride[layout.ndim - 1] : offset;
}

LC_DEVICE lc_int lc_spacing(lc_layout layout, const lc_accessor &accessor, int mode = LC_STRIDED) {
  return lc_stride(accessor, mode) * (layout.spread ? LC_WARP : 1);
}

template <class T>
LC_DEVICE lc_vec4<T> lc_load(const lc_walk &walk, lc_layout layout, const lc_accessor &accessor,
                             int mode, const lc_place &place) {
  const T *first = (const T *)accessor.data + lc_offset(walk, layout, accessor, place, mode);
  if (mode != LC_UNIFORM)
    return lc_load_pack<LC_VEC4>(first, mode == LC_PACKED && place.count == LC_VEC4, place.count,
                                 lc_spacing(layout, accessor, mode));
  T value = place.count > 0 ? *first : T();
  return {{value, value, value, value}};
}

/* One coordinate of four points, say. Whole vec4s take far fewer turns of the cache than single
   elements that lie apart. Each vec4 that is read is aligned, and has at least one of the four. */
template <class T, int Planes, int Plane>
LC_DEVICE lc_vec4<T> lc_load_plane(const lc_walk &walk, lc_layout layout,
                                   const lc_accessor &accessor, int own_plane,
                                   const lc_place &place) {
  const T *first =
      (const T *)accessor.data + (lc_offset(walk, layout, accessor, place) - own_plane);
  if (place.count < LC_VEC4)
    return lc_load_pack<LC_VEC4>(first + Plane, false, place.count, Planes);
  lc_vec4<uint32_t> all[Planes], bits;
#pragma unroll
  for (int i = 0; i < Planes; i++) {
    uint4 loaded = ((const uint4 *)first)[i];
    all[i] = {{loaded.x, loaded.y, loaded.z, loaded.w}};
  }
#pragma unroll
  for (int k = 0; k < LC_VEC4; k++)
    bits.at[k] = all[(Plane + k * Planes) / LC_VEC4].at[(Plane + k * Planes) % LC_VEC4];
  lc_vec4<T> values;
  memcpy(&values, &bits, sizeof values);
  return values;
}

/* lc_load, for data that is to leave the cache first, so that a gather's table can stay there.
 */
template <class T>
LC_DEVICE lc_vec4<T> lc_load_in_passing(const lc_walk &walk, lc_layout layout,
                                        const lc_accessor &accessor, int mode,
                                        const lc_place &place) {
#if __CUDA_ARCH__ >= 800
  if constexpr (sizeof(T) >= 4) {
    if (mode == LC_PACKED && place.count == LC_VEC4) {
      const uint4 *from = (const uint4 *)((const T *)accessor.data +
                                          lc_offset(walk, layout, accessor, place, mode));
      uint4 parts[sizeof(T) / 4];
      for (uint4 &part : parts)
        asm volatile("{ .reg .b64 first; createpolicy.fractional.L2::evict_first.b64 first, 1.0;"
                     "ld.global.L2::cache_hint.v4.u32 {%0, %1, %2, %3}, [%4], first; }"
                     : "=r"(part.x), "=r"(part.y), "=r"(part.z), "=r"(part.w)
                     : "l"(from++)
                     : "memory");
      lc_vec4<T> values;
      memcpy(&values, parts, sizeof values);
      return values;
    }
  }
#endif
  return lc_load<T>(walk, layout, accessor, mode, place);
}

template <class T>
LC_DEVICE void lc_store(const lc_walk &walk, lc_layout layout, const lc_accessor &accessor,
                        int mode, const lc_place &place, lc_vec4<T> values) {
  if (!accessor.data) return;
  lc_store_pack((T *)accessor.data + lc_offset(walk, layout, accessor, place, mode), values,
                mode == LC_PACKED && place.count == LC_VEC4, place.count,
                lc_spacing(layout, accessor, mode));
}

template <bool Wide> struct lc_word { using type = uint32_t; };
template <> struct lc_word<true> { using type = uint64_t; };

/* A whole vec4 of sound indices takes one test, and for narrow ones arithmetic in 32 bits. */
template <class T, class Index>
LC_DEVICE lc_vec4<T> lc_gather(const lc_walk &walk, lc_layout layout, const lc_accessor &accessor,
                               int mode, const lc_place &place, const lc_index_check &check,
                               int64_t pitch, lc_vec4<Index> indices) {
  using Word = typename lc_word<sizeof(Index) == 8>::type;
  const T *first = (const T *)accessor.data + lc_offset(walk, layout, accessor, place, mode);
  int64_t spacing = lc_spacing(layout, accessor, mode);
  Word entries[LC_VEC4], farthest = 0;
  lc_vec4<T> values;
#pragma unroll
  for (int k = 0; k < LC_VEC4; k++) {
    entries[k] = (Word)indices.at[k] - 1;
    farthest = entries[k] > farthest ? entries[k] : farthest;
  }
  if (place.count == LC_VEC4 && farthest < (Word)lc_min(check.bound, (int64_t)(~(Word)0 >> 1))) {
#pragma unroll
    for (int k = 0; k < LC_VEC4; k++)
      values.at[k] =
          *(const T *)((const char *)(first + k * spacing) + entries[k] * (pitch * sizeof(T)));
    return values;
  }
#pragma unroll
  for (int k = 0; k < LC_VEC4; k++)
    values.at[k] = k < place.count && lc_check_index(&check, (int64_t)indices.at[k])
                       ? first[((int64_t)indices.at[k] - 1) * pitch + k * spacing]
                       : T();
  return values;
}

/* A vec4 lies within one word of the index. */
template <class T>
LC_DEVICE lc_vec4<T> lc_load_by_row(const lc_row_index &index, const lc_accessor &accessor,
                                    const lc_place &place) {
  lc_vec4<T> values = {};
  if (place.count == 0) return values;
  lc_row_word word = index.words[place.column >> 6];
  int64_t rank = word.before + lc_popcount(word.ends & (((uint64_t)1 << (place.column & 63)) - 1));
  unsigned ends = (unsigned)(word.ends >> (place.column & 63));
#pragma unroll
  for (int k = 0; k < LC_VEC4; k++) {
    int64_t row =
        lc_row_of_rank(&index, rank + (k < place.count ? __popc(ends & ((1 << k) - 1)) : 0));
    values.at[k] = ((const T *)accessor.data)[row * accessor.stride[0]];
  }
  return values;
}

/* One LC_APPLY or LC_COMPARE step. */
template <int Op, class T, class Result, bool Exact, class A, class B, class C>
LC_DEVICE lc_vec4<Result> lc_apply_step(lc_vec4<A> a, lc_vec4<B> b, lc_vec4<C> c) {
  lc_vec4<T> x = lc_cast<T>(a), y = lc_cast<T>(b);
  if constexpr (Exact) lc_break_ties(x, y, lc_residues(a), lc_residues(b));
  if constexpr (Op == LC_COPY) return x;
  else if constexpr (Op == LC_WHERE && lc_stores_half<T>)
    return {{a.at[0] ? b.at[0] : c.at[0], a.at[1] ? b.at[1] : c.at[1], a.at[2] ? b.at[2] : c.at[2],
             a.at[3] ? b.at[3] : c.at[3]}};
  else return lc_cast<Result>(lc_compute<Op>(x, y, lc_cast<T>(c)));
}

#endif
