/* How much of a large program each block takes, once it is compiled. That changes no result. */
#ifndef LC_TUNING_H
#define LC_TUNING_H

#include "cuda/interpreter/job.h"

int lc_choose_turns(const lc_job *job, const lc_command *command);
uint32_t lc_compiled_blocks(const lc_job *job);

#endif
