/* The host's own memory and clock. */
#ifndef LC_HOST_H
#define LC_HOST_H

#include "device/error.h"

/* How much the machine has. */
size_t lc_host_memory(void);
/* From some fixed time. */
double lc_seconds(void);
/* Zeroed host memory for the module's own records. */
void *lc_new(lc_error *error, size_t count, size_t size);

#endif
