#include "cuda/runtime/run_program.h"

#include "cuda/interpreter/batch.h"
#include "cuda/kernels/single_step.h"
#include "cuda/runtime/compiled_job.h"
#include "cuda/runtime/send_batch.h"

bool lc_gpu_lags(void *opened, const lc_command *command) {
  lc_gpu *gpu = opened;
  lc_packed_job job;
  if (command->rows || lc_singleness_of(command) != LC_NOT_SINGLE) return false;
  lc_pack_job(&job, command);
  return lc_is_slow_to_interpret(&job.header) && !lc_code_if_compiled(gpu, &job.header, false);
}

/* A row index is no operand, so a batch would not see a job that overwrites its memory. One that
   ends in a wait may still share the launch of those before it. */
static bool may_wait(const lc_gpu *gpu, const lc_command *command, const lc_job *job) {
  return *gpu->env->mode == LC_AUTOMATIC && !command->urgent && !command->rows &&
         !command->recorded && !(command->awaited && gpu->batch->count == 0) &&
         !(job->traversal == LC_ALONG_LINES && lc_lines_of(job)->parts > 1) &&
         (command->kind == LC_MATMUL || lc_size(&command->shape) < LC_LARGE_PROGRAM);
}

static bool add(lc_gpu *gpu, const lc_command *command, const lc_job *job, const lc_loaded *code) {
  if (!lc_has_room_for(gpu->batch, job) && !lc_gpu_check(gpu, lc_send_batch(gpu))) return false;
  lc_add_to_batch(gpu->batch, command, job, code);
  return !command->awaited || lc_gpu_check(gpu, lc_send_batch(gpu));
}

bool lc_gpu_execute(lc_gpu *gpu, const lc_command *command) {
  lc_execution_mode mode = *gpu->env->mode;
  lc_packed_job packed;
  lc_job *job = &packed.header;
  lc_pack_job(&packed, command);
  bool waits = may_wait(gpu, command, job);
  if (waits && lc_suits_a_team(gpu, job)) return add(gpu, command, job, NULL);

  lc_singleness singleness = mode == LC_INTERPRETED ? LC_NOT_SINGLE : lc_singleness_of(command);
  const lc_loaded *code = NULL;
  if (command->kind == LC_PROGRAM && mode == LC_COMPILED) {
    lc_cached_program *program = lc_find_program(gpu->cache, job, 0);
    if (!program || !(code = lc_compile_now(gpu->cache, program))) return false;
  } else if (command->kind == LC_PROGRAM && mode == LC_AUTOMATIC && singleness != LC_SINGLE_BEST) {
    code = lc_code_if_compiled(gpu, job, singleness != LC_NOT_SINGLE);
  }
  if (waits && code) return add(gpu, command, job, code);
  if (!lc_gpu_check(gpu, lc_send_batch(gpu))) return false;
  cudaError_t status = code                          ? lc_launch_compiled(gpu, code, job)
                       : singleness != LC_NOT_SINGLE ? lc_launch_single(gpu, command)
                                                     : lc_interpret_alone(gpu, job);
  if (status) return lc_gpu_check(gpu, status);
  do status = lc_finish_folds(gpu, command);
  while (lc_gpu_spend_reserve(gpu, status));
  /* The program may have written over its input, and so cannot run again. */
  if (lc_lacks_memory(status) && !gpu->capturing) gpu->lost = status;
  return lc_gpu_check(gpu, status);
}
