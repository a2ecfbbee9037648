/* Sends each kind of command, other than a replay, to its launcher. */
#ifndef LC_SUBMIT_H
#define LC_SUBMIT_H

#include "cuda/runtime/gpu.h"

bool lc_gpu_scratch(lc_gpu *gpu, const lc_command *command, size_t *bytes);
bool lc_gpu_submit(lc_gpu *gpu, const lc_command *command);

#endif
