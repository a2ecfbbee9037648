/* cuBLASLt: a product that has a row added to it before it is rounded. */
#ifndef LC_CUBLAS_LT_H
#define LC_CUBLAS_LT_H

#include "cuda/runtime/gpu.h"

/* Does nothing the second time. It allocates, so it cannot wait until a graph is being captured. */
bool lc_open_cublas_lt(lc_gpu *gpu);
void lc_close_cublas_lt(lc_gpu *gpu, bool destroy);
bool lc_gpu_linear(lc_gpu *gpu, const lc_command *command);

#endif
