#include <stdlib.h>

#include "core/context.h"

/* An empty request gets a byte, so that null always means failure. */
static void *allocate(lc_device *device, lc_space space, size_t bytes) {
  return device->backend->allocate(device->self, space, bytes ? bytes : 1);
}

void *lc_malloc(lc_device *device, size_t bytes) { return allocate(device, LC_DEVICE_MEMORY, bytes); }

void *lc_malloc_pinned(lc_device *device, size_t bytes) { return allocate(device, LC_PINNED_MEMORY, bytes); }

void lc_free(lc_device *device, lc_space space, void *block) {
  if (block) device->backend->release(device->self, space, block);
}

void *lc_new(lc_error *error, size_t count, size_t size) {
  void *memory = calloc(count ? count : 1, size);
  if (!memory) lc_fail_host_memory(error);
  return memory;
}
