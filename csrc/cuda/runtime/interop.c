#include "cuda/runtime/interop.h"

#include "cuda/runtime/process.h"

static void CUDART_CB raise_signal(cudaStream_t stream, cudaError_t status, void *copy) {
  const lc_command *command = copy;
  command->as.signal.raise(command->as.signal.argument);
  free(copy);
}

/* Unlike cudaLaunchHostFunc's, this kind of callback comes after a fault too. */
cudaError_t lc_gpu_signal(lc_gpu *gpu, const lc_command *command) {
  lc_command *copy = malloc(sizeof *copy);
  if (!copy) return cudaErrorMemoryAllocation;
  *copy = *command;
  cudaError_t status = cudaStreamAddCallback(gpu->stream, raise_signal, copy, 0);
  if (status) free(copy);
  return status;
}

cudaError_t lc_gpu_order(lc_gpu *gpu, lc_ordering ordering, cudaStream_t theirs) {
  if (ordering == LC_EVERY_STREAM_LEADS) return cudaDeviceSynchronize();
  bool follows = ordering == LC_STREAM_FOLLOWS;
  cudaEvent_t event = NULL;
  cudaError_t status = cudaEventCreateWithFlags(&event, cudaEventDisableTiming);
  if (!status) status = cudaEventRecord(event, follows ? gpu->stream : theirs);
  if (!status) status = cudaStreamWaitEvent(follows ? theirs : gpu->stream, event, 0);
  if (event) cudaEventDestroy(event);
  return status;
}

bool lc_gpu_reaches(const lc_gpu *gpu, const void *address) {
  struct cudaPointerAttributes about;
  cudaError_t status = cudaPointerGetAttributes(&about, address);
  cudaGetLastError();
  return !status && (about.type == cudaMemoryTypeDevice ? about.device == gpu->ordinal
                                                        : about.devicePointer == address);
}

/* The driver answers without a context, where the runtime would start one on some GPU. */
int lc_gpu_locate(const void *address) {
  lc_gpu none = {&(lc_error){0}};
  __typeof__(cuPointerGetAttribute) *ask =
      lc_count_gpus(none.error) > 0 ? LC_FIND_IN_DRIVER(&none, cuPointerGetAttribute) : NULL;
  int ordinal;
  return ask && ask(&ordinal, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, (CUdeviceptr)address) ==
                     CUDA_SUCCESS
             ? ordinal
             : -1;
}

/* cudaFree waits for the work that other holders have queued. */
void lc_release_orphan(int ordinal, lc_space space, void *block) {
  if (lc_is_forked()) return;
  lc_gpu gpu = {&(lc_error){0}, ordinal};
  CUcontext outer = NULL;
  if (!lc_find_context_functions(&gpu)) return;
  gpu.get_context(&outer);
  if (cudaSetDevice(ordinal) == cudaSuccess)
    (space == LC_PINNED_MEMORY ? cudaFreeHost : cudaFree)(block);
  cudaGetLastError();
  gpu.set_context(outer);
}
