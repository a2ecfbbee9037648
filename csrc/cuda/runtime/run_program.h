/* Chooses how a program or a small product runs: in a batch, compiled, on a kernel of its own, or
   interpreted. */
#ifndef LC_RUN_PROGRAM_H
#define LC_RUN_PROGRAM_H

#include "cuda/runtime/gpu.h"

bool lc_gpu_execute(lc_gpu *gpu, const lc_command *command);
bool lc_gpu_lags(void *gpu, const lc_command *command);

#endif
