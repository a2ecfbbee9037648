/* The kernels of groups/loops.lua, as one would write them by hand. */
#define THREAD ((int)(blockIdx.x * blockDim.x + threadIdx.x))
#define ROW ((int)(blockIdx.y * blockDim.y + threadIdx.y))

__global__ void saxpy(int n, float a, const float *x, float *y) {
  if (THREAD < n) y[THREAD] = a * x[THREAD] + y[THREAD];
}

__global__ void mandelbrot(int side, int *counts) {
  if (THREAD >= side || ROW >= side) return;
  float cx = 3.0f * (THREAD + 1) / side - 2, cy = 3.0f * (ROW + 1) / side - 1.5f, x = 0, y = 0;
  int count = 0;
  for (; count < 100 && x * x + y * y <= 4; count++) {
    float next = x * x - y * y + cx;
    y = 2 * x * y + cy;
    x = next;
  }
  counts[ROW * side + THREAD] = count;
}

__global__ void stencil(int side, const float *in, float *out) {
  if (THREAD >= side - 2 || ROW >= side - 2) return;
  int i = (ROW + 1) * side + THREAD + 1;
  out[i] = 0.25f * (in[i - side] + in[i + side] + in[i - 1] + in[i + 1]);
}

__global__ void histogram(int n, const float *x, int bins, int *counts) {
  if (THREAD < n) atomicAdd(&counts[(int)(x[THREAD] * bins)], 1);
}

__global__ void rows(int count, const long long *offsets, const float *values, float *out) {
  if (THREAD >= count) return;
  float total = 0;
  for (long long k = offsets[THREAD]; k < offsets[THREAD + 1]; k++) total += values[k] * values[k];
  out[THREAD] = total;
}
