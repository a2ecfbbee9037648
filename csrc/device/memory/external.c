#include "device/memory/external.h"

lc_external *lc_external_import(lc_error *error, char *data, size_t bytes, void (*release)(void *),
                                void *argument) {
  lc_external *external = lc_new(error, 1, sizeof *external);
  if (external) *external = (lc_external){1, {data, bytes}, release, argument};
  return external;
}

static void return_to_driver(void *argument) {
  const lc_external *external = argument;
  external->backend->release_orphan(external->ordinal, external->space, external->block.data);
}

lc_external *lc_external_export(lc_pool *pool, lc_block *block) {
  lc_device *device = pool->device;
  lc_external *external =
      lc_external_import(lc_error_of(device), block->data, block->bytes, return_to_driver, NULL);
  if (!external) return NULL;
  external->argument = external;
  external->backend = device->backend;
  external->ordinal = device->ordinal;
  external->space = pool->space;
  device->has_exported_pinned |= pool->space == LC_PINNED_MEMORY;
  lc_pool_disown(pool, block);
  return external;
}

void lc_external_drop(lc_external *external) {
  if (!external || atomic_fetch_sub(&external->holders, 1) > 1) return;
  if (external->release) external->release(external->argument);
  free(external);
}
