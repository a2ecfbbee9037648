/* Working beside other programs' streams, memory and threads. */
#ifndef LC_INTEROP_H
#define LC_INTEROP_H

#include "cuda/runtime/gpu.h"

cudaError_t lc_gpu_signal(lc_gpu *gpu, const lc_command *command);
cudaError_t lc_gpu_order(lc_gpu *gpu, lc_ordering ordering, cudaStream_t theirs);
bool lc_gpu_reaches(const lc_gpu *gpu, const void *address);
int lc_gpu_locate(const void *address);
void lc_release_orphan(int ordinal, lc_space space, void *block);

#endif
