/* Keeps track of how long each program has been interpreted, and compiles those that have earned
 * it. */
#ifndef LC_PROGRAM_CACHE_H
#define LC_PROGRAM_CACHE_H

#include "cuda/jit/program_key.h"
#include "cuda/runtime/module.h"

typedef struct lc_hot lc_hot;

bool lc_open_heat(lc_gpu *gpu);
/* Waits for a compilation that is running. */
void lc_close_heat(lc_gpu *gpu, bool unload);

/* Null if there is no memory to keep track of it. */
lc_hot *lc_find_hot(lc_gpu *gpu, const lc_job *job);
/* Adds to the program's time, and gives its compiled code if that is ready. */
const lc_loaded *lc_warm(lc_gpu *gpu, lc_hot *program, double seconds);
/* For the specs: compiles now, and reports a failure. */
const lc_loaded *lc_compile_now(lc_gpu *gpu, lc_hot *program);
/* Keeps the record for as long as the GPU is open. */
void lc_keep_hot(lc_hot *program);
/* Whether it has earned its compilation, and is still waiting for it. */
bool lc_is_due(const lc_hot *program);

#endif
