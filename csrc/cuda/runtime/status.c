/* What CUDA's statuses mean for a GPU, and finding the driver's functions. */
#include "cuda/runtime/gpu.h"
#include "cuda/runtime/process.h"

/* driver_types.h says of these that the process must be relaunched. */
static bool ends_context(cudaError_t status) {
  switch (status) {
  case cudaErrorContained:
  case cudaErrorIllegalAddress:
  case cudaErrorLaunchTimeout:
  case cudaErrorAssert:
  case cudaErrorHardwareStackError:
  case cudaErrorIllegalInstruction:
  case cudaErrorMisalignedAddress:
  case cudaErrorInvalidAddressSpace:
  case cudaErrorInvalidPc:
  case cudaErrorLaunchFailure:
  case cudaErrorTensorMemoryLeak:
  case cudaErrorMpsClientTerminated:
  case cudaErrorExternalDevice: return true;
  default: return false;
  }
}

bool lc_gpu_usable(void *self) {
  const lc_gpu *gpu = self;
  if (lc_is_forked())
    return lc_fail(gpu->error, "cuda:%d is not available: " LC_FORKED_MESSAGE, gpu->ordinal);
  return !gpu->lost ||
         lc_fail(gpu->error, "a kernel %s (%s), so this process can no longer use cuda:%d",
                 ends_context(gpu->lost) ? "faulted" : "could not start",
                 cudaGetErrorString(gpu->lost), gpu->ordinal);
}

/* On a full device, loading a kernel has been seen to fail for an unknown cause, and starting a
   graph for a lack of resources. */
bool lc_lacks_memory(cudaError_t status) {
  size_t available, total;
  return status == cudaErrorMemoryAllocation ||
         ((status == cudaErrorUnknown || status == cudaErrorLaunchOutOfResources) &&
          cudaMemGetInfo(&available, &total) == cudaSuccess && available < total / 16);
}

bool lc_gpu_check(lc_gpu *gpu, cudaError_t status) {
  if (status == cudaSuccess) return true;
  cudaGetLastError(); /* or it would be reported again */
  if (ends_context(status)) gpu->lost = status;
  if (gpu->lost) return lc_gpu_usable(gpu);
  if (lc_lacks_memory(status))
    return lc_fail_memory(gpu->error, "the driver ran out of memory on cuda:%d", gpu->ordinal);
  bool rebuild =
      status == cudaErrorNoKernelImageForDevice || status == cudaErrorUnsupportedPtxVersion;
  return lc_fail(gpu->error, "CUDA failed on cuda:%d: %s%s", gpu->ordinal,
                 cudaGetErrorString(status),
                 rebuild ? "; build lua-cuda again on this machine" : "");
}

/* The module is not linked with the driver, so that it loads where there is none. */
void *lc_find_in_driver(lc_gpu *gpu, const char *name) {
  void *function = NULL;
  cudaError_t status =
      cudaGetDriverEntryPointByVersion(name, &function, 12000, cudaEnableDefault, NULL);
  return lc_gpu_check(gpu, status || function ? status : cudaErrorSymbolNotFound) ? function : NULL;
}

bool lc_find_context_functions(lc_gpu *gpu) {
  return (gpu->get_context = LC_FIND_IN_DRIVER(gpu, cuCtxGetCurrent)) &&
         (gpu->set_context = LC_FIND_IN_DRIVER(gpu, cuCtxSetCurrent));
}
