#include "cuda/runtime/run_program.h"

#include "cuda/interpreter/batch.h"
#include "cuda/jit/tuning.h"
#include "cuda/kernels/single_step.h"
#include "cuda/runtime/loaded_code.h"

/* Roughly, for the interpreter on a large GPU. */
#define SECONDS_A_STEP 1e-12
#define SECONDS_A_LAUNCH 4e-6
#define FEW_JOBS 4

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

static const lc_loaded *code_if_compiled(lc_gpu *gpu, const lc_job *job, bool single) {
  double seconds =
      lc_elements_of(job) * job->length * SECONDS_A_STEP + (single ? 0 : SECONDS_A_LAUNCH);
  lc_cached_program *program = lc_find_program(gpu->cache, job, seconds);
  if (!program) return NULL;
  if (!gpu->capturing) return lc_count_run(gpu->cache, program, seconds);
  if (!lc_code_of(program)) note_in_graph(gpu->capturing, program, seconds);
  return lc_code_of(program);
}

static cudaError_t launch_compiled(lc_gpu *gpu, const lc_loaded *code, lc_job *job) {
  job->backwards =
      job->traversal != LC_ALONG_ROWS && lc_gpu_turn_round(gpu, (int64_t)lc_elements_of(job));
  lc_launch_size size = {{lc_compiled_blocks(job), 1, 1}, {lc_threads_of(job), 1, 1}};
  return lc_gpu_launch(gpu, (CUfunction)code->kernel, &size, (void *[]){job}, gpu->capability >= 90,
                       1);
}

/* A compiled program takes the GPU a microsecond or two, and the interpreter up to 40 times as
   long. For a few, that outweighs the launches. */
cudaError_t lc_send_batch(lc_gpu *gpu) {
  lc_job *jobs[FEW_JOBS];
  const lc_loaded *codes[FEW_JOBS];
  int count = lc_list_batch(gpu, jobs, FEW_JOBS), compiled = 0;
  for (int i = 0; i < count; i++)
    compiled += (codes[i] = code_if_compiled(gpu, jobs[i], false)) != NULL;
  if (count == 0 || compiled < count) return lc_flush_batch(gpu);
  cudaError_t status = cudaSuccess;
  for (int i = 0; !status && i < count; i++) {
    do status = launch_compiled(gpu, codes[i], jobs[i]);
    while (lc_gpu_spend_reserve(gpu, status));
  }
  if (lc_lacks_memory(status)) gpu->lost = status; /* their calls have returned */
  lc_empty_batch(gpu);
  return status;
}

bool lc_gpu_lags(void *opened, const lc_command *command) {
  lc_gpu *gpu = opened;
  lc_packed_job job;
  if (command->rows || lc_singleness_of(command) != LC_NOT_SINGLE) return false;
  lc_pack_job(&job, command);
  return lc_is_slow_to_interpret(&job.header) && !code_if_compiled(gpu, &job.header, false);
}

bool lc_gpu_execute(lc_gpu *gpu, const lc_command *command) {
  lc_execution_mode mode = *gpu->env->mode;
  lc_packed_job packed;
  lc_job *job = &packed.header;
  lc_pack_job(&packed, command);
  /* One that ends in a wait may still share the launch of those before it. */
  bool may_wait = !command->urgent && !(command->awaited && lc_batch_is_empty(gpu));
  if (mode == LC_AUTOMATIC && may_wait && lc_may_batch(gpu, command, job))
    return lc_gpu_check(gpu, lc_add_to_batch(gpu, command, job)) &&
           (!command->awaited || lc_gpu_check(gpu, lc_send_batch(gpu)));
  if (!lc_gpu_check(gpu, lc_send_batch(gpu))) return false;

  lc_singleness singleness = mode == LC_INTERPRETED ? LC_NOT_SINGLE : lc_singleness_of(command);
  const lc_loaded *code = NULL;
  if (command->kind == LC_PROGRAM && mode == LC_COMPILED) {
    lc_cached_program *program = lc_find_program(gpu->cache, job, 0);
    if (!program || !(code = lc_compile_now(gpu->cache, program))) return false;
  } else if (command->kind == LC_PROGRAM && mode == LC_AUTOMATIC && singleness != LC_SINGLE_BEST) {
    code = code_if_compiled(gpu, job, singleness != LC_NOT_SINGLE);
  }
  cudaError_t status = code                          ? launch_compiled(gpu, code, job)
                       : singleness != LC_NOT_SINGLE ? lc_launch_single(gpu, command)
                                                     : lc_interpret_alone(gpu, job);
  if (status) return lc_gpu_check(gpu, status);
  do status = lc_finish_folds(gpu, command);
  while (lc_gpu_spend_reserve(gpu, status));
  /* The program may have written over its input, and so cannot run again. */
  if (lc_lacks_memory(status) && !gpu->capturing) gpu->lost = status;
  return lc_gpu_check(gpu, status);
}
