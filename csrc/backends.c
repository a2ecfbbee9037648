/* The back ends of the installed module. */
#include <stdio.h>

#include "cpu/cpu.h"

#ifdef LC_WITH_CUDA
extern const lc_backend lc_cuda_backend;
#else
static int count_none(lc_error *error) { return lc_fail(error, "built without CUDA"); }

static void report(char *text, size_t size) {
  snprintf(text, size,
           "CUDA: built without it; for a GPU, build again with the CUDA Toolkit 12.8 or later, or "
           "with NVIDIA's driver 580 or later, for which the build fetches one\n");
}

static const lc_backend lc_cuda_backend = {
    .name = "cuda", .dlpack_types = {2, 3}, .count = count_none, .report = report};
#endif

const lc_backend *const lc_backends[] = {&lc_cuda_backend, &lc_cpu_backend, NULL};
