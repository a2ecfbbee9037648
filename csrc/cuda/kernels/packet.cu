/* The built-in kernels of a batch's graph. */
#include "cuda/interpreter/small_matmul.cuh"
#include "cuda/kernels/launch.cuh"

static __global__ void store_packet(const __grid_constant__ lc_packet packet) {
  /* Read as constants, a warp's words would come one by one. */
  const uint64_t *words = packet.words;
  asm("" : "+l"(words));
  uint64_t word = words[threadIdx.x];
  lc_await_predecessor();
  packet.destination[threadIdx.x] = word;
}

template <class T> static __global__ void multiply(const lc_job *job) {
  alignas(16) __shared__ T room[2 * LC_PRODUCT_SIDE * LC_PRODUCT_PITCH];
  lc_walk walk = {{2}, job->walk.count, job->walk.rows, job->walk.columns};
  lc_accessor matrices[3];
#pragma unroll
  for (int i = 0; i < 3; i++) {
    const int64_t *words = (const int64_t *)((const char *)job + job->at.accessors) + 3 * i;
    matrices[i].first_index = words[0];
    matrices[i].stride[0] = words[1];
    matrices[i].stride[1] = words[2];
  }
  lc_await_predecessor();
  lc_multiply_block(walk, matrices[0], matrices[1], matrices[2], blockIdx.x, room);
}

cudaError_t lc_gpu_load_packet_kernels(lc_gpu *gpu) {
  cudaFuncAttributes attributes;
  lc_gpu_prepare_to_load(gpu);
  cudaError_t status = cudaFuncGetAttributes(&attributes, store_packet);
  if (!status) status = cudaFuncGetAttributes(&attributes, multiply<float>);
  return status ? status : cudaFuncGetAttributes(&attributes, multiply<double>);
}

cudaError_t lc_gpu_store_packet(lc_gpu *gpu, lc_packet *packet) {
  lc_launch_size size = {{1, 1, 1}, {LC_PACKET_BYTES / 8, 1, 1}};
  void *arguments[] = {packet};
  return lc_gpu_launch_built_in(gpu, (const void *)store_packet, &size, arguments, 1);
}

cudaError_t lc_gpu_multiply_small(lc_gpu *gpu, const void *job, unsigned blocks, int width) {
  return lc_launch(gpu, width == sizeof(float) ? multiply<float> : multiply<double>, blocks,
                   LC_BLOCK, (const lc_job *)job);
}
