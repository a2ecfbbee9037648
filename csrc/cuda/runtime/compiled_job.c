#include "cuda/runtime/compiled_job.h"

#include "cuda/jit/tuning.h"

/* Roughly, for the interpreter on a large GPU. */
#define SECONDS_A_STEP 1e-12
#define SECONDS_A_LAUNCH 4e-6

/* A graph is captured again once its programs are compiled. */
static void note_in_graph(lc_loaded *graph, lc_cached_program *program, double seconds) {
  int place = 0;
  while (place < graph->interpreted_count && graph->interpreted[place].program != program) place++;
  if (place == LC_MOST_INTERPRETED) return;
  if (place == graph->interpreted_count)
    graph->interpreted[graph->interpreted_count++] = (lc_interpreted_program){program};
  graph->interpreted[place].seconds += seconds;
  lc_pin_program(program);
}

const lc_loaded *lc_code_if_compiled(lc_gpu *gpu, const lc_job *job, bool single) {
  double seconds =
      lc_elements_of(job) * job->length * SECONDS_A_STEP + (single ? 0 : SECONDS_A_LAUNCH);
  lc_cached_program *program = lc_find_program(gpu->cache, job, seconds);
  if (!program) return NULL;
  if (!gpu->capturing) return lc_count_run(gpu->cache, program, seconds);
  if (!lc_code_of(program)) note_in_graph(gpu->capturing, program, seconds);
  return lc_code_of(program);
}

cudaError_t lc_launch_compiled(lc_gpu *gpu, const lc_loaded *code, lc_job *job) {
  job->backwards =
      job->traversal != LC_ALONG_ROWS && lc_gpu_turn_round(gpu, (int64_t)lc_elements_of(job));
  lc_launch_size size = {{lc_compiled_blocks(&job->walk, job->blocks), 1, 1},
                         {lc_threads_of(job), 1, 1}};
  return lc_gpu_launch(gpu, (CUfunction)code->kernel, &size, (void *[]){job}, gpu->capability >= 90,
                       1);
}
