/* Chooses how the jobs of a batch run: interpreted, compiled one by one, or as a graph. */
#ifndef LC_SEND_BATCH_H
#define LC_SEND_BATCH_H

#include "cuda/runtime/gpu.h"

cudaError_t lc_send_batch(lc_gpu *gpu);
/* The same with only the code that is at hand, so that nothing is loaded or allocated. */
cudaError_t lc_flush_batch(lc_gpu *gpu);

#endif
