/* Keeps track of how long each program has been interpreted, and compiles those that are hot. */
#ifndef LC_PROGRAM_CACHE_H
#define LC_PROGRAM_CACHE_H

#include "cuda/jit/program_key.h"
#include "cuda/runtime/loaded_code.h"

typedef struct lc_cached_program lc_cached_program;

bool lc_open_program_cache(lc_gpu *gpu);
/* Waits for a compilation that is running. */
void lc_close_program_cache(lc_gpu *gpu, bool unload);

/* Null if there is no memory to keep track of it. */
lc_cached_program *lc_find_program(lc_gpu *gpu, const lc_job *job);
/* Adds to the program's time, and gives its compiled code if that is ready. */
const lc_loaded *lc_count_run(lc_gpu *gpu, lc_cached_program *program, double seconds);
/* For the specs: compiles now, and reports a failure. */
const lc_loaded *lc_compile_now(lc_gpu *gpu, lc_cached_program *program);
/* Keeps the record for as long as the GPU is open. */
void lc_pin_program(lc_cached_program *program);
/* Whether it has earned its compilation, and is still waiting for it. */
bool lc_is_due(const lc_cached_program *program);

#endif
