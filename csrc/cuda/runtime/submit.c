#include "cuda/runtime/submit.h"

#include "cuda/libraries/cublas.h"
#include "cuda/libraries/cublas_lt.h"
#include "cuda/libraries/cudnn.h"
#include "cuda/libraries/cufft.h"
#include "cuda/libraries/cusolver.h"
#include "cuda/libraries/nccl.h"
#include "cuda/runtime/interop.h"
#include "cuda/runtime/loaded_code.h"
#include "cuda/runtime/run_program.h"
#include "cuda/runtime/send_batch.h"

bool lc_gpu_scratch(lc_gpu *gpu, const lc_command *command, size_t *bytes) {
  switch (command->kind) {
  case LC_SCAN_ROWS: *bytes = lc_gpu_scan_scratch(command); return true;
  case LC_SORT_ROWS:
    if (lc_gpu_can_select(command)) return true;
    if (!lc_gpu_sorts_by_merging(command))
      return lc_gpu_check(gpu, lc_gpu_sort_scratch(command, bytes));
    *bytes = lc_gpu_merge_scratch(command);
    return true;
  case LC_SOFTMAX_ROWS: *bytes = lc_gpu_softmax_scratch(command); return true;
  case LC_PLAN_ROWS:
  case LC_INDEX_MASK: *bytes = LC_WORD_TOTALS * sizeof(int64_t); return true;
  case LC_MATMUL:
    if (lc_is_small_product(command)) return true;
    if (lc_gpu_is_deep_matmul(command)) return *bytes = lc_gpu_deep_matmul_scratch(command), true;
    *bytes = lc_gpu_matmul_scratch(command);
    return lc_gpu_keep_reserve(gpu) && lc_open_cublas(gpu);
  case LC_LINEAR:
    *bytes = lc_gpu_matmul_scratch(command);
    return lc_gpu_keep_reserve(gpu) && lc_open_cublas_lt(gpu);
  case LC_ATTEND: *bytes += lc_gpu_attention_scratch(command); return true;
  case LC_DECOMPOSE:
    return lc_gpu_keep_reserve(gpu) && lc_gpu_decomposition_scratch(gpu, command, bytes);
  default: return true;
  }
}

/* A library that fails may have overwritten some of its input, so the command cannot be repeated.
   The Lua code that made that copy starts afresh. */
static bool fail_for_good(lc_gpu *gpu) { return gpu->error->out_of_memory = false; }

/* That counts as one launch. */
static bool calls_a_library(lc_command_kind kind) {
  return kind == LC_MATMUL || kind == LC_LINEAR || kind == LC_CONVOLVE || kind == LC_ATTEND ||
         kind == LC_DECOMPOSE || kind == LC_TRANSFORM;
}

#define LAUNCH_KERNEL(kind, name) \
  case kind: status = lc_gpu_##name(gpu, command); break;

bool lc_gpu_submit(lc_gpu *gpu, const lc_command *command) {
  const lc_operand *operands = command->operands;
  if (command->kind == LC_PROGRAM || lc_is_small_product(command))
    return lc_gpu_execute(gpu, command);
  cudaError_t status = lc_send_batch(gpu);
  if (status) return lc_gpu_check(gpu, status);
  gpu->went_backwards &= !lc_is_pass(command);
  if (lc_gpu_is_deep_matmul(command)) return lc_gpu_check(gpu, lc_gpu_deep_matmul(gpu, command));
  gpu->env->launches += !gpu->capturing && calls_a_library(command->kind);
  switch (command->kind) {
    LC_KERNEL_COMMANDS(LAUNCH_KERNEL) // NOLINT(bugprone-branch-clone)
  case LC_TRANSFER:
    status = cudaMemcpyAsync(operands[0].data, operands[1].data, (size_t)command->shape.dim[0],
                             cudaMemcpyDefault, gpu->stream);
    break;
  case LC_FENCE: status = cudaEventRecord(gpu->fences[command->as.fence], gpu->stream); break;
  case LC_SIGNAL: status = lc_gpu_signal(gpu, command); break;
  case LC_PROGRAM:
  case LC_REPLAY: break;
  case LC_MATMUL: return lc_gpu_matmul(gpu, command);
  case LC_LINEAR: return lc_gpu_linear(gpu, command);
  case LC_CONVOLVE: return lc_gpu_convolve(gpu, command);
  case LC_ATTEND: return lc_gpu_attend(gpu, command);
  case LC_ADAM: return lc_gpu_check(gpu, lc_gpu_adam(gpu, command)) || fail_for_good(gpu);
  case LC_DECOMPOSE: return lc_gpu_decompose(gpu, command) || fail_for_good(gpu);
  case LC_TRANSFORM:
    return lc_gpu_transform(gpu, command) || (operands[1].written && fail_for_good(gpu));
  case LC_COLLECTIVE:
  case LC_POST: return lc_nccl_submit(command);
  case LC_LOOP: return lc_launch_loop(gpu, command);
  case LC_LAUNCH: return lc_launch_kernel(gpu, command);
  }
  return lc_gpu_check(gpu, status);
}
