/* Programs of one step have kernels of their own, which are faster than the interpreter. */
#ifndef LC_SINGLE_STEP_H
#define LC_SINGLE_STEP_H

#include "cuda/runtime/gpu.h"

typedef enum {
  LC_NOT_SINGLE,
  LC_SINGLE_GENERAL, /* compiling could still make it faster */
  LC_SINGLE_BEST
} lc_singleness;

lc_singleness lc_singleness_of(const lc_command *command);
cudaError_t lc_launch_single(lc_gpu *gpu, const lc_command *command);
/* Ends the folds that a program's first pass has left in parts. */
cudaError_t lc_finish_folds(lc_gpu *gpu, const lc_command *command);

#endif
