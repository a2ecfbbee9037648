#include "cuda/runtime/graph_capture.h"

#include "cuda/jit/program_cache.h"
#include "cuda/runtime/send_batch.h"
#include "cuda/runtime/submit.h"

/* Replaces the code's graph, or else leaves it as it was. The reserve cannot be spent meanwhile. */
static bool capture(lc_gpu *gpu, lc_loaded *code) {
  if (!lc_gpu_check(gpu, lc_flush_batch(gpu)) || !lc_gpu_make_room_to_load(gpu) ||
      !lc_gpu_check(gpu, cudaStreamBeginCapture(gpu->stream, cudaStreamCaptureModeRelaxed)))
    return false;
  bool ok = true;
  code->interpreted_count = 0;
  gpu->capturing = code;
  for (size_t i = 0; ok && i < code->command_count; i++) {
    code->may_print |= code->commands[i].kind == LC_LAUNCH;
    ok = lc_gpu_submit(gpu, &code->commands[i]);
  }
  gpu->capturing = NULL;
  cudaGraph_t graph = NULL;
  cudaGraphExec_t ready = NULL;
  cudaError_t ended = cudaStreamEndCapture(gpu->stream, &graph);
  ok = ok && lc_gpu_check(gpu, ended) && lc_gpu_check(gpu, cudaGraphInstantiate(&ready, graph, 0));
  if (graph) cudaGraphDestroy(graph);
  if (ok && code->graph) cudaGraphExecDestroy(code->graph); /* once its launches have ended */
  if (ok) code->graph = ready;
  else cudaGetLastError();
  return ok;
}

lc_loaded *lc_capture(lc_gpu *gpu, const lc_command *commands, size_t count) {
  lc_loaded *code = lc_new(gpu->error, 1, sizeof *code);
  if (!code) return NULL;
  code->commands = commands;
  code->command_count = count;
  if (capture(gpu, code)) return code;
  free(code);
  return NULL;
}

bool lc_replay(lc_gpu *gpu, lc_loaded *code) {
  bool some_ready = false, some_awaited = false;
  for (const lc_interpreted_program *each = code->interpreted;
       each < code->interpreted + code->interpreted_count; each++) {
    some_ready |= lc_count_run(gpu->cache, each->program, each->seconds) != NULL;
    some_awaited |= lc_is_on_its_way(each->program);
  }
  if (some_ready && !some_awaited && !capture(gpu, code)) code->interpreted_count = 0;
  gpu->may_have_printed |= code->may_print;
  gpu->env->launches++;
  return lc_gpu_check(gpu, lc_send_batch(gpu)) &&
         lc_gpu_check(gpu, cudaGraphLaunch(code->graph, gpu->stream));
}
