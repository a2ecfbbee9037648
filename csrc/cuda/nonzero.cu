#include <thrust/iterator/counting_iterator.h>

#include <cub/device/device_select.cuh>

#include "cuda/gpu.h"

/* CUB's count of what it selected comes first in the scratch memory. The caller knows it already.
 */
#define COUNT_BYTES 256

static cudaError_t select(const lc_command *command, void *storage, size_t &bytes,
                          cudaStream_t stream) {
  return cub::DeviceSelect::Flagged(
      storage, bytes, thrust::counting_iterator<int64_t>(command->as.origin),
      (const bool *)command->operands[1].data, (int64_t *)command->operands[0].data,
      (int64_t *)command->scratch, (int)command->shape.dim[0], stream);
}

cudaError_t lc_gpu_nonzero_scratch(const lc_command *command, size_t *bytes) {
  cudaError_t status = select(command, nullptr, *bytes, nullptr);
  *bytes += COUNT_BYTES;
  return status;
}

cudaError_t lc_gpu_nonzero(lc_gpu *gpu, const lc_command *command) {
  size_t bytes = command->scratch_bytes - COUNT_BYTES;
  return select(command, (char *)command->scratch + COUNT_BYTES, bytes, gpu->stream);
}
