/* The host's own memory. */
#ifndef LC_HOST_H
#define LC_HOST_H

#include "device/error.h"

/* How much the machine has. */
size_t lc_host_memory(void);
/* Zeroed host memory for the module's own records. */
void *lc_new(lc_error *error, size_t count, size_t size);

#endif
