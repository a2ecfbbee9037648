/* A dense fold, as each thread sees it. nvcc and NVRTC both compile this header. */
#ifndef LC_FOLD_LINES_CUH
#define LC_FOLD_LINES_CUH

#include "cuda/common/single_totals.cuh"

/* One thread's share: vec4s from `start` up to `end`, with the other lanes' in between. */
struct lc_lane {
  lc_int line, start, end;
  unsigned part, number;
  bool exists;
};

LC_DEVICE bool lc_has_one_part(const lc_lines &lines) {
#ifdef LC_ONE_PART
  return LC_ONE_PART;
#else
  return lines.parts == 1;
#endif
}

/* Threads that are neighbours read neighbours: `across` says whether those are in other lines. It
   and `bits` come apart from `lines` so that they can be constants. */
LC_DEVICE lc_lane lc_lane_of(const lc_lines &lines, bool across, int bits, unsigned block) {
  unsigned width = LC_BLOCK >> bits;
  bool is_whole = lc_has_one_part(lines);
  lc_lane lane;
  lane.part = is_whole ? 0 : across ? block / lines.groups : block % lines.parts;
  unsigned group = is_whole ? block : across ? block % lines.groups : block / lines.parts;
  lane.line = (lc_int)group * width + (across ? threadIdx.x & (width - 1) : threadIdx.x >> bits);
  lane.number = across ? threadIdx.x / width : threadIdx.x & ((1 << bits) - 1);
  lane.exists = lane.line < (lc_int)lines.count;
  lane.start = lane.part * (lc_int)lines.part_length + lane.number * LC_VEC4;
  lane.end =
      lane.exists ? lc_least((lc_int)lines.length, (lane.part + 1) * (lc_int)lines.part_length) : 0;
  return lane;
}

/* Where a line has several dimensions, a vec4 may be cut short by the end of the innermost. */
LC_DEVICE lc_place lc_place_in_line(const lc_walk &walk, lc_layout layout, const lc_lines &lines,
                                    const lc_lane &lane, lc_int position) {
  if (layout.folded < 2) return lc_place_at(walk, layout, position, lane.line, position < lane.end);
  lc_int row = lane.line * (lc_int)lines.length + position, column = lc_divide(row, walk.columns);
  lc_place place = lc_place_at(walk, layout, column, row, position < lane.end);
  if (!layout.whole) place.count = (int)lc_least(place.count, LC_VEC4 - position % LC_VEC4);
  return place;
}

/* The rest of the vec4, or else the lane's next. */
LC_DEVICE lc_int lc_next_position(lc_int position, int count, int bits) {
  return count > 0 && (position + count) % LC_VEC4 != 0 ? position + count
                                                        : (position & -LC_VEC4) + (LC_VEC4 << bits);
}

/* Where the line's own values are found. Only its first lane has any to store. */
LC_DEVICE lc_place lc_place_of_line(const lc_walk &walk, lc_layout layout, const lc_lines &lines,
                                    const lc_lane &lane, bool storing) {
  lc_place place = lc_place_in_line(walk, layout, lines, {lane.line, 0, 1}, 0);
  place.count = lane.exists && !(storing && lane.number > 0);
  return place;
}

template <lc_fold_kind Kind, class In>
LC_DEVICE lc_total<Kind> lc_add_vec4(lc_total<Kind> sum, const lc_fold &fold, lc_vec4<In> values,
                                     int64_t position, int count) {
#pragma unroll
  for (int k = 0; k < LC_VEC4; k++)
    if (k < count) sum = sum + lc_total<Kind>::lift(fold, values.at[k], position + k);
  return sum;
}

/* The last pass is over the totals of parts. */
template <lc_fold_kind Kind>
LC_DEVICE lc_total<Kind> lc_add_vec4(lc_total<Kind> sum, const lc_fold &,
                                     lc_vec4<lc_total<Kind>> totals, int64_t, int count) {
#pragma unroll
  for (int k = 0; k < LC_VEC4; k++)
    if (k < count) sum = sum + totals.at[k];
  return sum;
}

/* A plain sum that is finite has not overflowed on the way, so one test serves the whole vec4. */
LC_DEVICE lc_total<LC_SUM_DOUBLE> lc_add_vec4(lc_total<LC_SUM_DOUBLE> sum, const lc_fold &fold,
                                              lc_vec4<double> values, int64_t position, int count) {
  lc_accumulator plain = sum.full();
#pragma unroll
  for (int k = 0; k < LC_VEC4; k++)
    if (k < count) plain.value.f += values.at[k];
  if (__builtin_expect(plain.tag == 0 && fabs(plain.value.f) < INFINITY, 1)) return sum.from(plain);
  return lc_add_vec4<LC_SUM_DOUBLE, double>(sum, fold, values, position, count);
}

/* The total of each run of so many threads, in the first of them. The whole warp calls it. */
template <class Total> LC_DEVICE Total lc_join_warp(Total sum, int lanes) {
  if constexpr (lc_same<Total, lc_total<LC_SUM_DOUBLE>>) {
    lc_accumulator own = sum.full();
    if (__all_sync(~0u, own.tag == 0 && fabs(own.value.f) < 0x1p1000))
      return sum.from(lc_float_total(lc_join_warp(own.value.f, lanes), 0));
  }
  for (int step = lanes / 2; step > 0; step /= 2)
    sum = sum +
          lc_shuffled(sum, [&](unsigned word) { return __shfl_down_sync(~0u, word, step, lanes); });
  return sum;
}

/* The total of a part's lanes, in each of them. The whole block
   calls it. `room` has a total for each thread if `across`, and else for each warp. */
template <lc_fold_kind Kind>
LC_DEVICE lc_total<Kind> lc_join_lanes(lc_total<Kind> sum, bool across, int bits,
                                       lc_total<Kind> *room) {
  if (bits == 0) return sum;
  if (across) {
    unsigned width = LC_BLOCK >> bits;
    room[threadIdx.x] = sum;
    for (unsigned half = LC_BLOCK / 2; half >= width; half /= 2) {
      __syncthreads();
      if (threadIdx.x < half) room[threadIdx.x] = sum = sum + room[threadIdx.x + half];
    }
    __syncthreads();
    sum = room[threadIdx.x & (width - 1)];
    __syncthreads();
    return sum;
  }
  int lanes = 1 << bits, together = lanes < LC_WARP ? lanes : LC_WARP;
  sum = lc_join_warp(sum, together);
  if (lanes <= LC_WARP)
    return lc_shuffled(sum, [&](unsigned word) { return __shfl_sync(~0u, word, 0, together); });
  if (threadIdx.x % LC_WARP == 0) room[threadIdx.x / LC_WARP] = sum;
  __syncthreads();
  room += (threadIdx.x & -lanes) / LC_WARP;
  sum = room[0];
  for (int warp = 1; warp < lanes / LC_WARP; warp++) sum = sum + room[warp];
  __syncthreads();
  return sum;
}

/* Writes a line's result, or a part's total. `length` is that of the original line. */
template <lc_fold_kind Kind>
LC_DEVICE void lc_deliver(const lc_lines &lines, const lc_lane &lane, const lc_fold &fold,
                          lc_total<Kind> total, int64_t length, void *results, void *totals) {
  if (lane.number > 0 || !lane.exists) return;
  if (lc_has_one_part(lines)) return total.store(fold, 0, length, results, lane.line);
  lc_int matrix = lane.line, column = lc_divide(matrix, lines.inner);
  ((lc_total<Kind> *)totals)[(matrix * lines.parts + lane.part) * lines.inner + column] = total;
}

/* The result as it would be stored, in the first bytes. */
template <lc_fold_kind Kind>
LC_DEVICE lc_scalar lc_result_of(const lc_fold &fold, lc_total<Kind> total, int64_t length) {
  lc_scalar result = {0};
  total.store(fold, 0, length, &result, 0);
  return result;
}

#endif
