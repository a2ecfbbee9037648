/* Which lines of a script hold memory. */
#ifndef LC_ALLOCATION_SITES_H
#define LC_ALLOCATION_SITES_H

#include "binding/runtime/frame.h"

typedef struct {
  char where[LC_SITE_BYTES];
  size_t bytes, buffers;
} lc_site;

/* Pushes a snapshot of what each line holds, largest first, which finalizers cannot disturb. */
const lc_site *lc_push_sites(lua_State *L, const lc_device *device, size_t *count);
/* Pushes text for an out-of-memory error. */
void lc_push_largest_sites(lc_frame *frame);

#endif
