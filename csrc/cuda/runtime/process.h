/* What is true of the whole process, rather than of one Lua state. */
#ifndef LC_PROCESS_H
#define LC_PROCESS_H

#include "device/backend.h"

/* How many GPUs there are; 0 comes with a reason. This starts the driver. */
int lc_count_gpus(lc_error *error);
/* Whether this is a child, forked after the driver was started. It must not touch CUDA. */
bool lc_is_forked(void);
#define LC_FORKED_MESSAGE "a process that was forked after CUDA started cannot use it"
/* What kernels have printed reaches stdout only when the host waits for them. */
bool lc_flush_at_exit(int ordinal);

#endif
