/* Turning commands into a CUDA graph, and running it. */
#ifndef LC_GRAPH_CAPTURE_H
#define LC_GRAPH_CAPTURE_H

#include "cuda/runtime/loaded_code.h"

lc_loaded *lc_capture(lc_gpu *gpu, const lc_command *commands, size_t count);
bool lc_replay(lc_gpu *gpu, lc_loaded *code);

#endif
