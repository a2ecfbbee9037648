#include "cuda/code.h"

#include <stdlib.h>
#include <string.h>

#include "cuda/compiler.h"
#include "cuda/process.h"

void lc_unload(void *loaded) {
  lc_loaded *code = loaded;
  if (code->library) cudaLibraryUnload(code->library);
  if (code->graph) cudaGraphExecDestroy(code->graph);
  free(code);
}

lc_loaded *lc_load_image(lc_gpu *gpu, const char *image, const char *symbol) {
  lc_loaded *code = lc_new(gpu->error, 1, sizeof *code);
  if (!code) return NULL;
  struct cudaFuncAttributes attributes;
  int block_shared;
  if (!lc_gpu_check(gpu,
                    cudaLibraryLoadData(&code->library, image, NULL, NULL, 0, NULL, NULL, 0)) ||
      !lc_gpu_check(gpu, cudaLibraryGetKernel(&code->kernel, code->library, symbol)) ||
      !lc_gpu_check(gpu, cudaFuncGetAttributes(&attributes, code->kernel)) ||
      !lc_gpu_check(gpu,
                    cudaDeviceGetAttribute(&block_shared, cudaDevAttrMaxSharedMemoryPerBlockOptin,
                                           gpu->ordinal))) {
    lc_unload(code);
    return NULL;
  }
  code->max_threads = (unsigned)attributes.maxThreadsPerBlock;
  code->shared_allowed = (size_t)attributes.maxDynamicSharedSizeBytes;
  code->max_shared = (size_t)block_shared - attributes.sharedSizeBytes;
  return code;
}

lc_loaded *lc_load_kernel(lc_gpu *gpu, const lc_source *source, const lc_binary *binary) {
  if (!gpu->flushes_at_exit && strstr(source->text, "printf"))
    gpu->flushes_at_exit = lc_flush_at_exit(gpu->ordinal);
  if (binary->capability == gpu->capability)
    return lc_load_image(gpu, binary->image, binary->symbol);
  lc_binary own = {0};
  lc_loaded *code = lc_compile_kernel(gpu->error, gpu->capability, source, &own)
                        ? lc_load_image(gpu, own.image, own.symbol)
                        : NULL;
  lc_binary_close(&own);
  return code;
}

static bool check_limits(lc_gpu *gpu, lc_loaded *code, const lc_launch_size *size) {
  unsigned threads = size->block[0] * size->block[1] * size->block[2];
  if (threads > code->max_threads)
    return lc_fail_argument(gpu->error, 2, "a block of this kernel can have %u threads, not %u",
                            code->max_threads, threads);
  if (size->shared > code->max_shared)
    return lc_fail_argument(gpu->error, 2,
                            "a block of this kernel can have %zu bytes of shared memory, not %zu",
                            code->max_shared, size->shared);
  if (size->shared <= code->shared_allowed) return true;
  if (!lc_gpu_check(gpu,
                    cudaFuncSetAttribute(code->kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                         (int)size->shared)))
    return false;
  code->shared_allowed = size->shared;
  return true;
}

/* A user's kernel does not wait for its predecessor, so it is launched the plain way. */
bool lc_launch_kernel(lc_gpu *gpu, const lc_command *command) {
  lc_loaded *code = command->code;
  const lc_launch_size *size = &command->as.launch.size;
  void *arguments[LC_MAX_PARAMETERS];
  for (int i = 0; i < command->as.launch.parameters; i++) {
    lc_operand *operand = &command->operands[i];
    arguments[i] =
        operand->access == LC_IMMEDIATE ? (void *)&operand->value : (void *)&operand->data;
  }
  gpu->may_have_printed = true;
  return check_limits(gpu, code, size) &&
         lc_gpu_check(gpu, lc_gpu_launch(gpu, (CUfunction)code->kernel, size, arguments, false, 1));
}
