/* Memory straight from a back end, with no cache. */
#ifndef LC_ALLOCATOR_H
#define LC_ALLOCATOR_H

#include "device/device.h"

/* These return null on failure, with the cause in the context's error. Zero bytes
   is no failure. */
void *lc_malloc(lc_device *device, size_t bytes);
void *lc_malloc_pinned(lc_device *device, size_t bytes);
void lc_free(lc_device *device, lc_space space, void *block);

#endif
