#include "cuda/capture.h"

#include "cuda/submit.h"

lc_loaded *lc_capture(lc_gpu *gpu, const lc_command *commands, size_t count) {
  lc_loaded *code = lc_new(gpu->error, 1, sizeof *code);
  bool ok =
      code && lc_gpu_check(gpu, cudaStreamBeginCapture(gpu->stream, cudaStreamCaptureModeRelaxed));
  if (ok) {
    for (size_t i = 0; ok && i < count; i++) {
      code->may_print |= commands[i].kind == LC_LAUNCH;
      ok = lc_gpu_submit(gpu, &commands[i]);
    }
    cudaGraph_t graph = NULL;
    cudaError_t ended = cudaStreamEndCapture(gpu->stream, &graph);
    ok = ok && lc_gpu_check(gpu, ended) &&
         lc_gpu_check(gpu, cudaGraphInstantiate(&code->graph, graph, 0));
    if (graph) cudaGraphDestroy(graph);
  }
  if (ok) return code;
  cudaGetLastError();
  free(code);
  return NULL;
}
