/* Dense folds of one contiguous array, and the pass over the totals of any fold's parts. */
#include "cuda/common/fold_lines.cuh"
#include "cuda/kernels/fold_dispatch.cuh"

struct pass {
  lc_fold fold;
  lc_lines lines;
  int64_t length; /* of the original lines */
  void *results, *totals;
  bool backwards;
};

template <lc_fold_kind Kind, class In, bool Across>
LC_DEVICE void fold_share(const pass &job, const In *in, void *room) {
  using total = lc_total<Kind>;
  constexpr int IN_FLIGHT = Across || sizeof(In) > 4 ? 2 : 4;
  const lc_lines &lines = job.lines;
  lc_lane lane = lc_lane_of(lines, Across, lines.lane_bits, lc_block_number(job.backwards));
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
  lc_deliver(lines, lane, job.fold, lc_join_lanes(sum, Across, lines.lane_bits, (total *)room),
             job.length, job.results, job.totals);
}

template <lc_fold_kind Kind, class In, bool Across>
__global__ void __launch_bounds__(LC_BLOCK)
    fold_lines(const __grid_constant__ pass job, const In *in) {
  __shared__ lc_total<Kind> room[Across ? LC_BLOCK : LC_BLOCK / LC_WARP];
  fold_share<Kind, In, Across>(job, in, room);
}

/* The grid has a row for each of a program's folds. */
template <bool Across>
__global__ void __launch_bounds__(LC_BLOCK)
    finish_lines(const __grid_constant__ lc_several<pass, LC_MAX_FOLDS> jobs) {
  __shared__ uint4 room[Across ? LC_BLOCK : LC_BLOCK / LC_WARP];
  const pass &job = jobs.at[blockIdx.y];
#define FINISH(kind, ...) \
  case kind: \
    return fold_share<kind, lc_total<kind>, Across>(job, (const lc_total<kind> *)job.totals, room);
  switch (job.fold.kind) { LC_FOLD_KINDS(FINISH) }
}

cudaError_t lc_gpu_fold_lines(lc_gpu *gpu, const lc_folding_job *job, const void *in) {
  pass first = {job->fold,         lc_plan_lines(&job->three, false),
                job->three.dim[1], job->results,
                job->scratch,      lc_gpu_turn_round(gpu, lc_size(&job->three))};
  return lc_with_fold(job->fold, [&](auto kind, auto tag) {
    constexpr lc_fold_kind Kind = decltype(kind)::value;
    using In = LC_TYPE_OF(tag);
    return lc_launch(
        gpu, first.lines.inner > 1 ? fold_lines<Kind, In, true> : fold_lines<Kind, In, false>,
        first.lines.parts * first.lines.groups, LC_BLOCK, first, (const In *)in);
  });
}

cudaError_t lc_gpu_finish_lines(lc_gpu *gpu, const lc_folding_job *jobs, int count) {
  lc_shape totals = jobs->three;
  totals.dim[1] = lc_plan_lines(&jobs->three, false).parts;
  lc_lines lines = lc_plan_lines(&totals, true);
  lc_several<pass, LC_MAX_FOLDS> last = {};
  for (int i = 0; i < count; i++)
    last.at[i] = {jobs[i].fold, lines, jobs->three.dim[1], jobs[i].results, jobs[i].scratch};
  return lc_launch(gpu, lines.inner > 1 ? finish_lines<true> : finish_lines<false>,
                   dim3(lines.groups, count), LC_BLOCK, last);
}
