/* Code that is made at run time: fused kernels, users' kernels and captured graphs. The GPU's
   context is current in all of these. */
#ifndef LC_CODE_H
#define LC_CODE_H

#include "cuda/gpu.h"

typedef struct {
  cudaLibrary_t library;
  cudaKernel_t kernel;
  unsigned max_threads;
  size_t shared_allowed, max_shared; /* dynamic shared memory: as set, and as it could be */
  cudaGraphExec_t graph;
  bool may_print; /* the graph has a user's kernel */
} lc_loaded;

lc_loaded *lc_load_fused(lc_gpu *gpu, const lc_instruction *program, int length);
lc_loaded *lc_load_kernel(lc_gpu *gpu, const lc_source *source, const lc_binary *binary);
void lc_unload(lc_loaded *code);

cudaError_t lc_launch_fused(const lc_gpu *gpu, const lc_command *command);
cudaError_t lc_launch_graph(lc_gpu *gpu, const lc_loaded *code);
bool lc_launch_kernel(lc_gpu *gpu, const lc_command *command);

#endif
