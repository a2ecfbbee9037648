/* Dense folds of one contiguous array, and the pass over the totals of any fold's parts. */
#include "cuda/common/fold_lines.cuh"
#include "cuda/kernels/fold_dispatch.cuh"

struct pass {
  lc_fold fold;
  lc_lines lines;
  int64_t length; /* of the original lines */
  void *results, *totals;
};

template <lc_fold_kind Kind, class In, bool Across>
__global__ void __launch_bounds__(LC_BLOCK)
    fold_lines(const __grid_constant__ pass job, const In *in) {
  using total = lc_total<Kind>;
  constexpr int IN_FLIGHT = Across || sizeof(In) > 4 ? 2 : 4;
  __shared__ total room[Across ? LC_BLOCK : LC_BLOCK / LC_WARP];
  const lc_lines &lines = job.lines;
  lc_lane lane = lc_lane_of(lines, Across, lines.lane_bits, blockIdx.x);
  int64_t matrix = lane.line, column = Across ? lc_divide(matrix, lines.inner) : 0,
          spacing = Across ? lines.inner : 1;
  int step = LC_VEC4 << lines.lane_bits, left = (int)lc_max(lane.end - lane.start, 0);
  in += (matrix * lines.length + lane.start) * spacing + column;
  lc_await_predecessor();

  total sum = total::identity();
  bool aligned = (uintptr_t)in % alignof(lc_vec4<In>) == 0;
  int at = 0;
  for (; (Across || aligned) && at + (IN_FLIGHT - 1) * step + LC_VEC4 <= left;
       at += IN_FLIGHT * step) {
    lc_vec4<In> vec4s[IN_FLIGHT];
#pragma unroll
    for (int i = 0; i < IN_FLIGHT; i++)
      vec4s[i] = lc_load_pack<LC_VEC4>(in + (at + i * step) * spacing, !Across, LC_VEC4, spacing);
#pragma unroll
    for (int i = 0; i < IN_FLIGHT; i++)
      sum = lc_add_vec4(sum, job.fold, vec4s[i], lane.start + at + i * step, LC_VEC4);
  }
#pragma unroll 1
  for (; at < left; at += step) {
    bool whole = !Across && aligned && left - at >= LC_VEC4;
    sum = lc_add_vec4(sum, job.fold,
                      lc_load_pack<LC_VEC4>(in + at * spacing, whole, left - at, spacing),
                      lane.start + at, left - at);
  }
  lc_deliver(lines, lane, job.fold, lc_join_lanes(sum, Across, lines.lane_bits, room), job.length,
             job.results, job.totals);
}

template <lc_fold_kind Kind, class In>
static cudaError_t run(lc_gpu *gpu, const pass &job, const void *in) {
  return lc_launch(gpu,
                   job.lines.inner > 1 ? fold_lines<Kind, In, true> : fold_lines<Kind, In, false>,
                   job.lines.parts * job.lines.groups, LC_BLOCK, job, (const In *)in);
}

cudaError_t lc_gpu_fold_lines(lc_gpu *gpu, const lc_folding_job *job, const void *in) {
  pass first = {job->fold, lc_plan_lines(&job->three, false), job->three.dim[1], job->results,
                job->scratch};
  return lc_with_fold(job->fold, [&](auto kind, auto tag) {
    return run<decltype(kind)::value, LC_TYPE_OF(tag)>(gpu, first, in);
  });
}

cudaError_t lc_gpu_finish_lines(lc_gpu *gpu, const lc_folding_job *job) {
  lc_shape totals = job->three;
  totals.dim[1] = lc_plan_lines(&job->three, false).parts;
  pass last = {job->fold, lc_plan_lines(&totals, true), job->three.dim[1], job->results};
  return lc_with_fold(job->fold, [&](auto kind, auto) {
    constexpr lc_fold_kind Kind = decltype(kind)::value;
    return run<Kind, lc_total<Kind>>(gpu, last, job->scratch);
  });
}
