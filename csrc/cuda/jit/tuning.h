/* How much of a large program each block takes, once it is compiled. That changes no result. */
#ifndef LC_TUNING_H
#define LC_TUNING_H

#include "cuda/common/partition.h"

int lc_choose_turns(lc_layout layout, uint32_t blocks, const lc_command *command);
uint32_t lc_compiled_blocks(const lc_walk *walk, uint32_t blocks);

#endif
