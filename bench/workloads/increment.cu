// The kernel whose launch is timed, here and by the peers.
extern "C" __global__ void increment(float *x, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) x[i] += 1;
}
