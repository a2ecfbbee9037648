/* Small jobs wait here, to go out many to a launch. */
#ifndef LC_BATCH_H
#define LC_BATCH_H

#include "cuda/runtime/gpu.h"

bool lc_open_batch(lc_gpu *gpu);
bool lc_batch_is_empty(const lc_gpu *gpu);
bool lc_may_batch(const lc_gpu *gpu, const lc_command *command, const lc_job *job);
cudaError_t lc_add_to_batch(lc_gpu *gpu, const lc_command *command, const lc_job *job);
cudaError_t lc_flush_batch(lc_gpu *gpu);
/* For running its jobs in another way. It gives none if there are more than `most`, or if one has
   no program, or a kernel of its own. */
int lc_list_batch(lc_gpu *gpu, lc_job **jobs, int most);
void lc_empty_batch(lc_gpu *gpu);
/* Runs one job of any size in the interpreter. The batch is empty. */
cudaError_t lc_interpret_alone(lc_gpu *gpu, const lc_job *job);

#endif
