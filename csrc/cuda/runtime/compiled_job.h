/* Finding and launching the compiled code of a job. */
#ifndef LC_COMPILED_JOB_H
#define LC_COMPILED_JOB_H

#include "cuda/runtime/loaded_code.h"

/* Counts a run of the job. It is `single` if it has a built-in kernel too. */
const lc_loaded *lc_code_if_compiled(lc_gpu *gpu, const lc_job *job, bool single);
cudaError_t lc_launch_compiled(lc_gpu *gpu, const lc_loaded *code, lc_job *job);

#endif
