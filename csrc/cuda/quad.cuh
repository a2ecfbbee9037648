/* The steps that the general elementwise kernel and every fused kernel are made of. nvcc and NVRTC
   both compile this header. */
#ifndef LC_QUAD_CUH
#define LC_QUAD_CUH

#include "cuda/element.cuh"
#include "cuda/walk.h"

template <class T> using lc_quad = lc_pack<T, LC_QUAD>;

template <class T, int N> struct lc_several { T at[N]; };

/* A thread's quad. */
template <int Ports> struct lc_place {
  int64_t column;
  int count; /* of its elements that exist */
  int64_t offset[Ports];
};

/* Returns the remainder. Dividing in 64 bits takes several times as long. */
LC_DEVICE int64_t lc_divide(int64_t &number, int64_t divisor) {
  int64_t quotient =
      (number | divisor) >> 32 ? number / divisor : (uint32_t)number / (uint32_t)divisor;
  int64_t remainder = number - quotient * divisor;
  number = quotient;
  return remainder;
}

template <int Ports>
LC_DEVICE lc_place<Ports> lc_locate(const lc_walk &walk, const lc_several<lc_port, Ports> &ports) {
  lc_place<Ports> place;
  int64_t rest = walk.patched ? blockIdx.x : lc_thread_number();
  bool inside = rest < walk.count;
  int64_t quad = walk.ndim > 1 ? lc_divide(rest, walk.steps[0]) : rest;
  if (walk.patched) quad = quad * LC_PATCH_QUADS + threadIdx.x % LC_PATCH_QUADS;
  place.column = quad * LC_QUAD;
#pragma unroll
  for (int i = 0; i < Ports; i++) place.offset[i] = place.column * ports.at[i].stride[0];
#pragma unroll 1
  for (int d = 1; d < walk.ndim; d++) {
    int64_t along = d < walk.ndim - 1 ? lc_divide(rest, walk.steps[d]) : rest;
    if (d == 1 && walk.patched) {
      along = along * LC_PATCH_ROWS + threadIdx.x / LC_PATCH_QUADS;
      inside = along < walk.rows;
    }
#pragma unroll
    for (int i = 0; i < Ports; i++) place.offset[i] += along * ports.at[i].stride[d];
  }
  place.count = inside ? (int)lc_min(LC_QUAD, walk.columns - place.column) : 0;
  return place;
}

template <class T> LC_DEVICE lc_quad<T> lc_load(const lc_port &port, int64_t offset, int count) {
  return lc_load_pack<LC_QUAD>((const T *)port.data + offset,
                               port.mode == LC_PORT_PACKED && count == LC_QUAD, count,
                               port.stride[0]);
}

template <class T>
LC_DEVICE void lc_store(const lc_port &port, int64_t offset, int count, lc_quad<T> values) {
  lc_store_pack((T *)port.data + offset, values, port.mode == LC_PORT_PACKED && count == LC_QUAD,
                count, port.stride[0]);
}

/* A quad lies within one word of the index. Elements that do not exist get the first one's row. */
LC_DEVICE lc_quad<int64_t> lc_rows_of(const lc_row_index &index, int64_t column, int count) {
  lc_row_word word = index.words[column >> 6];
  int64_t rank = word.before + lc_popcount(word.ends & (((uint64_t)1 << (column & 63)) - 1));
  unsigned ends = (unsigned)(word.ends >> (column & 63));
  lc_quad<int64_t> rows;
#pragma unroll
  for (int k = 0; k < LC_QUAD; k++)
    rows.at[k] = lc_row_of_rank(&index, rank + (k < count ? __popc(ends & ((1 << k) - 1)) : 0));
  return rows;
}

template <class T> LC_DEVICE lc_quad<T> lc_load_by_row(const lc_port &port, lc_quad<int64_t> rows) {
  lc_quad<T> values;
#pragma unroll
  for (int k = 0; k < LC_QUAD; k++)
    values.at[k] = ((const T *)port.data)[rows.at[k] * port.stride[0]];
  return values;
}

/* One LC_APPLY instruction. */
template <int Op, class T, class Result, bool Exact, class A, class B, class C>
LC_DEVICE lc_quad<Result> lc_step(lc_quad<A> a, lc_quad<B> b, lc_quad<C> c) {
  lc_quad<T> x = lc_cast<T>(a), y = lc_cast<T>(b);
  if constexpr (Exact) lc_break_ties(x, y, lc_residues(a), lc_residues(b));
  return lc_cast<Result>(lc_compute<Op>(x, y, lc_cast<T>(c)));
}

#endif
