/* Memory that the module shares with other programs. Its last holder releases it, on any thread and
   perhaps after the state has closed. */
#ifndef LC_EXTERNAL_H
#define LC_EXTERNAL_H

#include <stdatomic.h>

#include "device/memory/pool.h"

typedef struct lc_external {
  atomic_size_t holders;
  lc_block block;
  void (*release)(void *); /* may be null */
  void *argument;
  /* For a block that was the pool's. */
  const lc_backend *backend;
  int ordinal;
  lc_space space;
} lc_external;

/* These two start with one holder. */
lc_external *lc_external_import(lc_error *error, char *data, size_t bytes, void (*release)(void *),
                                void *argument);
/* The block leaves its pool for good, unless this fails. */
lc_external *lc_external_export(lc_pool *pool, lc_block *block);

static inline lc_external *lc_external_retain(lc_external *external) {
  if (external) atomic_fetch_add(&external->holders, 1);
  return external;
}
/* Takes null too. */
void lc_external_drop(lc_external *external);

#endif
