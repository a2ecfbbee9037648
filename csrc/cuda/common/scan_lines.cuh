/* Running sums along lines that fit on the chip. nvcc and NVRTC both compile this header. */
#ifndef LC_SCAN_LINES_CUH
#define LC_SCAN_LINES_CUH

#include "cuda/common/fold_lines.cuh"

/* Gives the total of all that comes before the lane's `own`, and adds every lane's to `so_far`. */
template <class Total>
LC_DEVICE Total lc_scan_lanes(Total &so_far, Total own, bool across, int bits, Total *room) {
  unsigned lanes = 1 << bits,
           together = across            ? 1
                      : lanes < LC_WARP ? lanes
                                        : LC_WARP,
           number = threadIdx.x & (together - 1);
  auto from_below = [&](Total total, unsigned step) {
    return lc_shuffled(total, [&](unsigned word) { return __shfl_up_sync(~0u, word, step); });
  };
  Total before = so_far, in_warp = Total::identity();
  if (together > 1) {
    for (unsigned step = 1; step < together; step *= 2) {
      Total earlier = from_below(own, step);
      if (number >= step) own = earlier + own;
    }
    in_warp = from_below(own, 1);
    own = lc_shuffled(
        own, [&](unsigned word) { return __shfl_sync(~0u, word, together - 1, together); });
  }
  if (lanes == together) {
    so_far = so_far + own;
  } else {
    unsigned group = threadIdx.x / together, groups = lanes / together,
             pitch = across ? LC_BLOCK >> bits : 1, rank = group / pitch % groups;
    if (number == 0) room[group] = own;
    __syncthreads();
    for (unsigned i = 0; i < groups; i++) {
      if (i == rank) before = so_far;
      so_far = so_far + room[group + (i - rank) * pitch];
    }
    __syncthreads();
  }
  return number > 0 ? before + in_warp : before;
}

/* The whole block calls it for each vec4 of its lanes, in order. What lies past the end of a line
   spoils only sums that do too. `room` is as for lc_join_lanes. */
template <lc_fold_kind Kind, class T>
LC_DEVICE lc_vec4<T> lc_scan_vec4(lc_total<Kind> &so_far, lc_vec4<T> values, bool across, int bits,
                                  void *room) {
  using total = lc_total<Kind>;
  constexpr lc_dtype DTYPE = !LC_IS_FLOAT(T) ? LC_INT64 : sizeof(T) == 4 ? LC_FLOAT32 : LC_FLOAT64;
  const lc_fold fold = {Kind, DTYPE, DTYPE};
  total sums[LC_VEC4];
#pragma unroll
  for (int k = 0; k < LC_VEC4; k++) {
    sums[k] = total::lift(fold, values.at[k], 0);
    if (k > 0) sums[k] = sums[k - 1] + sums[k];
  }
  total before = lc_scan_lanes(so_far, sums[LC_VEC4 - 1], across, bits, (total *)room);
#pragma unroll
  for (int k = 0; k < LC_VEC4; k++) (before + sums[k]).store(fold, 0, 0, values.at, k);
  return values;
}

#endif
