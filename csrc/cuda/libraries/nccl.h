/* Groups of processes, on NCCL. */
#ifndef LC_NCCL_H
#define LC_NCCL_H

#include "cuda/runtime/gpu.h"

extern const lc_library lc_nccl_library;

bool lc_nccl_name_group(lc_error *error, lc_membership *member);
void *lc_nccl_join(lc_gpu *gpu, const lc_membership *member);
/* The stream is idle. */
void lc_nccl_leave(void *code);
bool lc_nccl_submit(const lc_command *command);
/* Reports, once, each group that has broken. */
bool lc_check_groups(lc_gpu *gpu);

#endif
