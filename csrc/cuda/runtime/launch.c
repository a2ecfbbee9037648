/* Launches go straight to the driver, because the runtime's lookups would add a tenth to the time
   of a small operation. The two number their errors alike. */
#include "cuda/runtime/gpu.h"

cudaError_t lc_gpu_launch(const lc_gpu *gpu, CUfunction kernel, const lc_launch_size *size,
                          void **arguments, bool overlap, unsigned cluster) {
  CUlaunchAttribute attributes[] = {
      {.id = size->cooperative ? CU_LAUNCH_ATTRIBUTE_COOPERATIVE
                               : CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
       .value.cooperative = 1}, /* either takes an int */
      {.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, .value.clusterDim = {cluster, 1, 1}}};
  bool has_first = overlap || size->cooperative;
  CUlaunchConfig config = {size->grid[0],           size->grid[1],
                           size->grid[2],           size->block[0],
                           size->block[1],          size->block[2],
                           (unsigned)size->shared,  gpu->stream,
                           attributes + !has_first, has_first + (cluster > 1)};
  gpu->env->launches += !gpu->capturing;
  return (cudaError_t)gpu->launch(&config, kernel, arguments, NULL);
}

cudaError_t lc_gpu_launch_built_in(lc_gpu *gpu, const void *symbol, const lc_launch_size *size,
                                   void **arguments, unsigned cluster) {
  size_t place = (uintptr_t)symbol % LC_KNOWN_KERNELS;
  while (gpu->known[place].symbol && gpu->known[place].symbol != symbol)
    place = (place + 1) % LC_KNOWN_KERNELS;
  lc_known_kernel *known = &gpu->known[place];
  if (!known->symbol) {
    CUfunction function;
    lc_gpu_prepare_to_load(gpu);
    cudaError_t status = cudaGetFuncBySymbol(&function, symbol);
    if (status) return status;
    *known = (lc_known_kernel){symbol, function};
  }
  return lc_gpu_launch(gpu, known->function, size, arguments, gpu->overlaps, cluster);
}

bool lc_gpu_turn_round(lc_gpu *gpu, int64_t elements) {
  return elements >= LC_FILLS_THE_CACHE && (gpu->went_backwards = !gpu->went_backwards);
}
