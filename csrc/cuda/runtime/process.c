#include "cuda/runtime/process.h"

#include <cuda_runtime_api.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>

/* This is written once, in a child that has one thread; asking for the
   process's id instead would add a system call to every launch. */
static bool forked;

static void note_fork(void) { forked = true; }

static void watch_for_forks(void) { pthread_atfork(NULL, NULL, note_fork); }

bool lc_is_forked(void) { return forked; }

int lc_count_gpus(lc_error *error) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  if (forked) return lc_fail(error, LC_FORKED_MESSAGE);
  int count = 0, driver = 0;
  cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaSuccess && count > 0) {
    pthread_once(&once, watch_for_forks);
    return count;
  }
  cudaGetLastError();
  cudaDriverGetVersion(&driver);
  if (driver == 0) return lc_fail(error, "no NVIDIA driver is installed");
  if (status == cudaErrorInsufficientDriver)
    return lc_fail(error,
                   "the NVIDIA driver is too old: it supports CUDA %d.%d, and this build needs %d",
                   driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000);
  if (status == cudaSuccess || status == cudaErrorNoDevice)
    return lc_fail(error, "the NVIDIA driver sees no device");
  return lc_fail(error, "CUDA does not start: %s", cudaGetErrorString(status));
}

static void flush(int exit_status, void *ordinal) {
  if (!forked && cudaSetDevice((int)(intptr_t)ordinal) == cudaSuccess) cudaDeviceSynchronize();
}

/* Handlers run newest first, so this one comes before the runtime's own. */
bool lc_flush_at_exit(int ordinal) {
  return on_exit(flush, (void *)(intptr_t)ordinal) == 0; // NOLINT(performance-no-int-to-ptr)
}
