/* One GPU as one Lua state has opened it, and the launchers that the .cu files define. */
#ifndef LC_GPU_H
#define LC_GPU_H

#include <cuda.h>
#include <cuda_runtime_api.h>

#include <stdlib.h>

#include "device/command.h"

#ifdef __cplusplus
extern "C" {
#endif

#include "device/backend.h"

#define LC_KNOWN_KERNELS 251

/* A built-in kernel, as C++ names it and as the driver does. */
typedef struct {
  const void *symbol;
  CUfunction function;
} lc_known_kernel;

typedef struct {
  lc_error *error;
  int ordinal, capability;
  CUcontext context;
  __typeof__(cuCtxGetCurrent) *get_context;
  __typeof__(cuCtxSetCurrent) *set_context;
  __typeof__(cuLaunchKernelEx) *launch;
  cudaStream_t stream;
  cudaEvent_t fences[LC_FENCE_COUNT];
  cudaError_t lost;      /* the fault that ended the context */
  bool overlaps;         /* the built-in kernels were compiled for dependent launch */
  bool may_have_printed; /* since the last wait, which is when CUDA shows it */
  bool looked_for_nvrtc, has_nvrtc, flushes_at_exit;
  struct lc_cublas *cublas;
  lc_known_kernel known[LC_KNOWN_KERNELS];
} lc_gpu;

/* status.c. These report a status that is not success, and a GPU that is lost for good. */
bool lc_gpu_check(lc_gpu *gpu, cudaError_t status);
bool lc_gpu_usable(void *gpu);

/* launch.c. With `overlap`, a kernel may start before the one ahead of it has finished, and so must
   begin with lc_await_predecessor. */
cudaError_t lc_gpu_launch(const lc_gpu *gpu, CUfunction kernel, const lc_launch_size *size,
                          void **arguments, bool overlap);
cudaError_t lc_gpu_launch_built_in(lc_gpu *gpu, const void *symbol, const lc_launch_size *size,
                                   void **arguments);

/* The architecture whose code the built-in kernels run here: 90 for sm_90. */
cudaError_t lc_gpu_built_for(int *capability);

/* A launcher that needs scratch memory has a second function, which says how much. */
bool lc_gpu_can_vectorize(const lc_command *command);
cudaError_t lc_gpu_map_vectors(lc_gpu *gpu, const lc_command *command);
cudaError_t lc_gpu_map(lc_gpu *gpu, const lc_command *command);
cudaError_t lc_gpu_range(lc_gpu *gpu, const lc_command *command);
cudaError_t lc_gpu_random(lc_gpu *gpu, const lc_command *command);
size_t lc_gpu_fold_scratch(const lc_command *command);
cudaError_t lc_gpu_fold(lc_gpu *gpu, const lc_command *command);
size_t lc_gpu_rows_scratch(int64_t size);
cudaError_t lc_gpu_fold_rows(lc_gpu *gpu, const lc_command *command);
cudaError_t lc_gpu_scan_rows(lc_gpu *gpu, const lc_command *command);
cudaError_t lc_gpu_sort_scratch(const lc_command *command, size_t *bytes);
cudaError_t lc_gpu_sort(lc_gpu *gpu, const lc_command *command);
cudaError_t lc_gpu_pick(lc_gpu *gpu, const lc_command *command);
cudaError_t lc_gpu_nonzero_scratch(const lc_command *command, size_t *bytes);
cudaError_t lc_gpu_nonzero(lc_gpu *gpu, const lc_command *command);
cudaError_t lc_gpu_plan_rows(lc_gpu *gpu, const lc_command *command);
cudaError_t lc_gpu_follow_pointers(lc_gpu *gpu, const lc_command *command);

/* walk.c. Returns how many blocks cover the command. */
struct lc_walk;
struct lc_port;
int64_t lc_plan_walk(const lc_command *command, struct lc_walk *walk, struct lc_port *ports,
                     bool immediates_too);

#ifdef __cplusplus
}
#endif

#endif
