#include "device/memory/allocator.h"

static void *allocate(lc_device *device, lc_space space, size_t bytes) {
  /* An empty request gets a byte, so that null always means failure. */
  return device->backend->allocate(device->self, space, bytes ? bytes : 1);
}

void *lc_malloc(lc_device *device, size_t bytes) {
  return allocate(device, LC_DEVICE_MEMORY, bytes);
}

void *lc_malloc_pinned(lc_device *device, size_t bytes) {
  return allocate(device, LC_PINNED_MEMORY, bytes);
}

void lc_free(lc_device *device, lc_space space, void *block) {
  if (block) device->backend->release(device->self, space, block);
}
