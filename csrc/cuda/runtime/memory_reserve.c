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

static cudaError_t make_room(lc_gpu *gpu) {
  size_t available, total;
  cudaError_t status = cudaMemGetInfo(&available, &total);
  if (status != cudaSuccess || available >= RESERVE_BYTES) return status;
  if (lc_gpu_spend_reserve(gpu, cudaErrorMemoryAllocation)) return make_room(gpu);
  return available < LEAST_TO_LOAD ? cudaErrorMemoryAllocation : cudaSuccess;
}

void lc_gpu_prepare_to_load(lc_gpu *gpu) {
  if (gpu->reserve && !gpu->capturing) make_room(gpu);
}

bool lc_gpu_make_room_to_load(lc_gpu *gpu) {
  return gpu->capturing || lc_gpu_check(gpu, make_room(gpu));
}
