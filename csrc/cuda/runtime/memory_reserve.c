/* The driver allocates when it first runs a kernel. By then a batch's calls have returned, and a
   command may be half done, so some memory is kept from the pool and the libraries for that. */
#include "cuda/runtime/gpu.h"

#define RESERVE_BYTES ((size_t)32 << 20)
#define LEAST_TO_LOAD ((size_t)4 << 20)

bool lc_gpu_keep_reserve(lc_gpu *gpu) {
  void *block = gpu->reserve;
  if (!block && !lc_gpu_check(gpu, cudaMalloc(&block, RESERVE_BYTES))) return false;
  gpu->reserve = block;
  return true;
}

bool lc_gpu_spend_reserve(lc_gpu *gpu, cudaError_t status) {
  if (!lc_lacks_memory(status) || !gpu->reserve || gpu->capturing) return false;
  cudaGetLastError();
  cudaFree(gpu->reserve);
  gpu->reserve = NULL;
  return true;
}

void lc_gpu_prepare_to_load(lc_gpu *gpu) {
  size_t available = 0, total;
  if (!gpu->reserve || gpu->capturing) return;
  cudaMemGetInfo(&available, &total);
  if (available < RESERVE_BYTES) lc_gpu_spend_reserve(gpu, cudaErrorMemoryAllocation);
}

bool lc_gpu_make_room_to_load(lc_gpu *gpu) {
  size_t available = 0, total;
  if (gpu->capturing) return true;
  lc_gpu_prepare_to_load(gpu);
  return lc_gpu_check(gpu, cudaMemGetInfo(&available, &total)) &&
         lc_gpu_check(gpu, available < LEAST_TO_LOAD ? cudaErrorMemoryAllocation : cudaSuccess);
}
