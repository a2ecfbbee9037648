/* A batch that recurs is a CUDA graph of compiled programs. Its addresses and numbers change, so
   these read their jobs from a packet in the GPU's memory, which one more kernel writes first. */
#ifndef LC_BATCH_GRAPH_H
#define LC_BATCH_GRAPH_H

#include "cuda/runtime/gpu.h"

/* Null, with no error, while there is none. */
cudaGraphExec_t lc_graph_for_batch(lc_gpu *gpu);
cudaError_t lc_launch_batch_graph(lc_gpu *gpu, cudaGraphExec_t graph);
/* A forked child may not `destroy` what is the driver's. */
void lc_close_batch_graphs(lc_gpu *gpu, bool destroy);

#endif
