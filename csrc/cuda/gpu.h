/* One GPU as one Lua state has opened it, and the launchers that the .cu files define. */
#ifndef LC_GPU_H
#define LC_GPU_H

#include <cuda.h>
#include <cuda_runtime_api.h>

#include "core/command.h"

#ifdef __cplusplus
extern "C" {
#endif

#include "core/error.h"

typedef struct {
  lc_error *error;
  int ordinal, capability;
  CUcontext context;
  __typeof__(cuCtxGetCurrent) *get_context;
  __typeof__(cuCtxSetCurrent) *set_context;
  cudaStream_t stream;
  cudaEvent_t fences[2];
  cudaError_t lost; /* the fault that ended the context */
  bool overlaps;    /* the built-in kernels were compiled for dependent launch */
  bool looked_for_nvrtc, has_nvrtc, flushes_at_exit;
  struct lc_cublas *cublas;
} lc_gpu;

/* Reports a status that is not success. */
bool lc_gpu_check(lc_gpu *gpu, cudaError_t status);

/* Queues a kernel of ours. With `overlap` it may start before the one ahead of it has finished, and
   so must begin with lc_await_predecessor. */
cudaError_t lc_gpu_launch(const lc_gpu *gpu, const void *kernel, dim3 grid, unsigned threads,
                          void **arguments, bool overlap);

/* The architecture whose code the built-in kernels run here: 90 for sm_90. */
cudaError_t lc_gpu_built_for(int *capability);

/* A launcher that needs scratch memory has a second function, which says how much. */
bool lc_gpu_can_vectorize(const lc_command *command);
cudaError_t lc_gpu_map_vectors(const lc_gpu *gpu, const lc_command *command);
cudaError_t lc_gpu_map(const lc_gpu *gpu, const lc_command *command);
cudaError_t lc_gpu_range(const lc_gpu *gpu, const lc_command *command);
cudaError_t lc_gpu_random(const lc_gpu *gpu, const lc_command *command);
size_t lc_gpu_fold_scratch(const lc_command *command);
cudaError_t lc_gpu_fold(const lc_gpu *gpu, const lc_command *command);
size_t lc_gpu_rows_scratch(int64_t size);
cudaError_t lc_gpu_fold_rows(const lc_gpu *gpu, const lc_command *command);
cudaError_t lc_gpu_scan_rows(const lc_gpu *gpu, const lc_command *command);
cudaError_t lc_gpu_sort_scratch(const lc_command *command, size_t *bytes);
cudaError_t lc_gpu_sort(const lc_gpu *gpu, const lc_command *command);
cudaError_t lc_gpu_pick(const lc_gpu *gpu, const lc_command *command);
cudaError_t lc_gpu_nonzero_scratch(const lc_command *command, size_t *bytes);
cudaError_t lc_gpu_nonzero(const lc_gpu *gpu, const lc_command *command);
cudaError_t lc_gpu_plan_rows(const lc_gpu *gpu, const lc_command *command);
cudaError_t lc_gpu_read_rows(const lc_gpu *gpu, const lc_command *command);

/* walk.c. Returns how many blocks cover the command. */
struct lc_walk;
struct lc_port;
int64_t lc_plan_walk(const lc_command *command, struct lc_walk *walk, struct lc_port *ports,
                     bool immediates_too);

#ifdef __cplusplus
}
#endif

#endif
