/* Decompositions, by cuSOLVER. */
#ifndef LC_CUSOLVER_H
#define LC_CUSOLVER_H

#include "cuda/runtime/gpu.h"

extern const lc_library lc_cusolver_library;

/* Opens the library too. */
bool lc_gpu_decomposition_scratch(lc_gpu *gpu, const lc_command *command, size_t *bytes);
bool lc_gpu_decompose(lc_gpu *gpu, const lc_command *command);
void lc_close_cusolver(lc_gpu *gpu, bool destroy);

#endif
