/* Matrix products, by cuBLAS. */
#ifndef LC_BLAS_H
#define LC_BLAS_H

#include "cuda/gpu.h"

bool lc_find_cublas(lc_error *error);
/* Does nothing the second time. It allocates, so it cannot wait until a graph is being captured. */
bool lc_open_cublas(lc_gpu *gpu);
void lc_close_cublas(lc_gpu *gpu, bool destroy);
size_t lc_gpu_matmul_scratch(const lc_command *command);
bool lc_gpu_matmul(lc_gpu *gpu, const lc_command *command);

#endif
