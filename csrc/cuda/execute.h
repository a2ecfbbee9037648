/* Chooses how a program or a small product runs: in a batch, compiled, on a kernel of its own, or
   interpreted. */
#ifndef LC_EXECUTE_H
#define LC_EXECUTE_H

#include "cuda/gpu.h"

bool lc_gpu_execute(lc_gpu *gpu, const lc_command *command);

#endif
