/* Opening, choosing and closing a Lua state's devices. */
#ifndef LC_CONTEXT_H
#define LC_CONTEXT_H

#include "device/memory/pool.h"

void lc_context_init(lc_context *context, const lc_hooks *hooks);
/* All that was made in the context must be closed first. */
void lc_context_close(lc_context *context);

void lc_device_name(const lc_backend *backend, int ordinal, char *name, size_t size);
/* Opens nothing, so a script that chooses the CPU never starts a GPU. */
void lc_current_device_name(const lc_context *context, char *name, size_t size);
const lc_backend *lc_current_backend(const lc_context *context);
/* These open the device on its first use. The first takes only one that exists. */
lc_device *lc_open_device(lc_context *context, const lc_backend *backend, int ordinal);
lc_device *lc_find_device(lc_context *context, const char *name);
lc_device *lc_current_device(lc_context *context);
lc_device *lc_host_device(lc_context *context);

#endif
