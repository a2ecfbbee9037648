/* Fourier transforms, by cuFFT. */
#ifndef LC_CUFFT_H
#define LC_CUFFT_H

#include "cuda/runtime/gpu.h"

extern const lc_library lc_cufft_library;

void *lc_gpu_plan(lc_gpu *gpu, const lc_transform *transform, size_t *scratch_bytes);
void lc_gpu_unplan(void *plan);
bool lc_gpu_transform(lc_gpu *gpu, const lc_command *command);

#endif
