/* Moving bytes between the host and a device, through its staging memory. Places count bytes. */
#ifndef LC_TRANSFER_H
#define LC_TRANSFER_H

#include "device/memory/buffer.h"

/* The most that these three take at once. */
#define LC_PIECE ((int64_t)LC_STAGING_HALF / 2)
/* Staging memory, which the caller fills and uploads before doing anything else. */
void *lc_stage(lc_device *device, int64_t bytes);
bool lc_upload(lc_buffer *buffer, int64_t at, void *staged, int64_t bytes);
/* Waits. The result lasts until the device's next transfer. */
void *lc_download(lc_buffer *buffer, int64_t at, int64_t bytes);

#endif
