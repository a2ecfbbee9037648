#include "cuda/runtime/send_batch.h"

#include "cuda/interpreter/batch.h"
#include "cuda/kernels/single_step.h"
#include "cuda/runtime/batch_graph.h"
#include "cuda/runtime/compiled_job.h"

/* In microseconds. The interpreter is so much slower than compiled code that a few jobs are worth a
   launch each. */
#define FEW_JOBS 4
#define LAUNCH 2.5
#define GRAPH_LAUNCH 6
#define COMPILED_JOB 1.5
#define COMMON_JOB 4
#define UNCOMMON_JOB 12

static int end_of_teams(const lc_batch *batch, int place) {
  while (place < batch->count && !batch->codes[place]) place++;
  return place;
}

static void look_for_code(lc_gpu *gpu, int first, int end) {
  const struct lc_loaded *codes[FEW_JOBS];
  int found = 0;
  for (int place = first; end - first <= FEW_JOBS && place < end; place++) {
    const lc_job *job = lc_job_at(gpu->batch, place);
    if (job->traversal == LC_PRODUCT) return;
    found += (codes[place - first] = lc_code_if_compiled(gpu, job, false)) != NULL;
  }
  for (int i = 0; found == end - first && i < found; i++) gpu->batch->codes[first + i] = codes[i];
}

/* A graph runs its jobs one after another, where teams run side by side. */
static bool gains_by_a_graph(lc_batch *batch) {
  double finish[LC_MAX_TEAMS], longest = 0, gain = -GRAPH_LAUNCH;
  if (batch->count <= FEW_JOBS) return false;
  for (int place = 0; place < batch->count; place++) {
    finish[place] = 0;
    for (uint32_t earlier = batch->follows[place]; earlier; earlier &= earlier - 1)
      if (finish[__builtin_ctz(earlier)] > finish[place])
        finish[place] = finish[__builtin_ctz(earlier)];
    if (!batch->codes[place])
      finish[place] += batch->follows[place] && !lc_is_common(lc_job_at(batch, place))
                           ? UNCOMMON_JOB
                           : COMMON_JOB;
    if (finish[place] > longest) longest = finish[place];
    gain += batch->codes[place] ? LAUNCH : -COMPILED_JOB;
  }
  return gain + longest > 0;
}

static cudaError_t finish(lc_gpu *gpu, cudaError_t status) {
  if (lc_lacks_memory(status)) gpu->lost = status; /* their calls have returned */
  lc_empty_batch(gpu->batch);
  return status;
}

cudaError_t lc_flush_batch(lc_gpu *gpu) {
  lc_batch *batch = gpu->batch;
  cudaError_t status = cudaSuccess;
  for (int place = 0, end; !status && place < batch->count; place = end) {
    end = batch->codes[place] ? place + 1 : end_of_teams(batch, place);
    do
      status = batch->first_is_single ? lc_launch_single(gpu, &batch->first)
               : batch->codes[place]
                   ? lc_launch_compiled(gpu, batch->codes[place], lc_job_at(batch, place))
                   : lc_interpret_teams(gpu, place, end);
    while (lc_gpu_spend_reserve(gpu, status));
  }
  return finish(gpu, status);
}

cudaError_t lc_send_batch(lc_gpu *gpu) {
  lc_batch *batch = gpu->batch;
  if (batch->count == 0) return cudaSuccess;
  cudaGraphExec_t graph = gains_by_a_graph(batch) ? lc_graph_for_batch(gpu) : NULL;
  if (graph) {
    cudaError_t status;
    do status = lc_launch_batch_graph(gpu, graph);
    while (lc_gpu_spend_reserve(gpu, status));
    return finish(gpu, status);
  }
  for (int place = 0, end; !batch->first_is_single && place < batch->count; place = end + 1)
    look_for_code(gpu, place, end = end_of_teams(batch, place));
  return lc_flush_batch(gpu);
}
