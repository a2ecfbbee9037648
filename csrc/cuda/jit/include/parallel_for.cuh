/* What the CUDA C that parallel_for writes begins with. */
#include "cuda/common/atomic.cuh"
#include "shared/parallel_for.h"

/* This gets the pragma between two functions of the PTX, where it holds for all loops. NVRTC drops
   an asm that stands outside a function. */
#ifdef LC_CAUTIOUS
extern "C" __global__ void lc_before_pragma() {
  asm volatile("ret; } .pragma \"nounroll\"; .func lc_after_pragma() {");
}
#endif

template <int Count> struct lc_words { lc_scalar at[Count]; };

/* Indices count from 1. */
template <int Rank>
LC_DEVICE bool lc_find_indices(const lc_loop_range &range, int64_t &z, int64_t &y, int64_t &x) {
  z = range.done[0] + (blockIdx.z * blockDim.z + threadIdx.z + 1);
  y = range.done[1] + (blockIdx.y * blockDim.y + threadIdx.y + 1);
  x = lc_thread_number() + 1;
  return (Rank < 3 || z <= range.counts[0]) & (Rank < 2 || y <= range.counts[1]) &
         (x <= range.counts[2]);
}

/* Each check has a copy, so that the calls that succeed do not prepare its arguments. Unlike
   lc_report_fault it has no fence, which would slow the atomics; a loop gets a whole wait. */
LC_DEVICE void lc_end_call(lc_fault *fault, int64_t error_site, int64_t index, int64_t bound) {
  if (fault->error_site == 0 &&
      atomicCAS((unsigned long long *)&fault->error_site, 0, error_site) == 0)
    fault->index = index, fault->bound = bound;
  asm volatile("exit;");
  __builtin_unreachable();
}

template <class T>
LC_DEVICE lc_scalar lc_merge_as(char *element, lc_dtype dtype, lc_merge merge, lc_scalar given) {
  if (merge == LC_ADD_TO && !lc_is_float(dtype))
    return {lc_add_atomically((T *)element, (T)given.u)};
  return {
      lc_update((T *)element, [&](T held) { return (T)lc_merged({held}, given, dtype, merge).u; })};
}

LC_DEVICE lc_scalar lc_merge_at(char *element, lc_dtype dtype, lc_merge merge, lc_scalar given) {
  if (merge == LC_ADD_TO && dtype == LC_FLOAT32)
    return lc_of_real(lc_add_atomically((float *)element, given.single), dtype);
  if (merge == LC_ADD_TO && dtype == LC_FLOAT64)
    return lc_of_real(atomicAdd((double *)element, given.f), dtype);
  switch (lc_width(dtype)) {
  case 1: return lc_merge_as<uint8_t>(element, dtype, merge, given);
  case 2: return lc_merge_as<uint16_t>(element, dtype, merge, given);
  case 4: return lc_merge_as<uint32_t>(element, dtype, merge, given);
  default: return lc_merge_as<uint64_t>(element, dtype, merge, given);
  }
}
