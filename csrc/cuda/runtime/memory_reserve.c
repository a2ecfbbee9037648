/* The driver allocates when it first runs a kernel. By then a batch's calls have returned, and a
   command may be half done, so some memory is kept from the pool and the libraries for that. */
#include "cuda/runtime/gpu.h"

#define RESERVE_BYTES ((size_t)32 << 20)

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
