/* The usual way to put uneven rows on a GPU from C: one allocation and one copy for each row, then
   a table of their addresses. Takes the number of rows and prints the seconds that this took. */
#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { LONGEST_ROW = 31 };

static double now(void) {
  struct timespec time = {0};
  if (!timespec_get(&time, TIME_UTC)) return 0;
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static void *upload(const void *source, size_t bytes) {
  void *block = NULL;
  if (cudaMalloc(&block, bytes) != cudaSuccess) return NULL;
  return cudaMemcpy(block, source, bytes, cudaMemcpyHostToDevice) == cudaSuccess ? block : NULL;
}

/* The blocks are left for the end of the process to release. */
static float **upload_rows(float **addresses, size_t rows) {
  const float values[LONGEST_ROW] = {0};
  for (size_t i = 1; i <= rows; i++) {
    addresses[i - 1] = upload(values, (1 + i % LONGEST_ROW) * sizeof *values);
    if (!addresses[i - 1]) return NULL;
  }
  return (float **)upload((const void *)addresses, rows * sizeof *addresses);
}

static int fail(const char *message) {
  (void)fprintf(stderr, "per_row_upload: %s\n", message);
  return EXIT_FAILURE;
}

int main(int argc, char **argv) {
  size_t rows = argc == 2 ? strtoul(argv[1], NULL, 10) : 0;
  if (rows == 0) return fail("give the number of rows");

  /* The first call starts CUDA, which is not part of the work. */
  if (!upload(&rows, sizeof rows)) return fail(cudaGetErrorString(cudaGetLastError()));

  float **addresses = (float **)calloc(rows, sizeof *addresses);
  if (!addresses) return fail("out of host memory");
  double start = now();
  int uploaded = upload_rows(addresses, rows) && cudaDeviceSynchronize() == cudaSuccess;
  double seconds = now() - start;
  free((void *)addresses);

  if (!uploaded) return fail(cudaGetErrorString(cudaGetLastError()));
  printf("%.9f\n", seconds);
  return EXIT_SUCCESS;
}
