/* Moving bytes between the host and a device, through its staging memory. An array that is written,
   or given with a place, is contiguous. Places count bytes. */
#ifndef LC_TRANSFER_H
#define LC_TRANSFER_H

#include "core/array.h"

/* The most that these three take at once. */
#define LC_PIECE ((int64_t)LC_STAGING_HALF / 2)
/* Staging memory, which the caller fills and uploads before doing anything else. */
void *lc_stage(lc_device *device, int64_t bytes);
bool lc_upload(const lc_array *array, int64_t at, void *staged, int64_t bytes);
/* Waits. The result lasts until the device's next transfer. */
void *lc_download(const lc_array *array, int64_t at, int64_t bytes);

/* A whole array, in row-major order. The handler stops the transfer by returning false. */
typedef bool lc_piece_handler(void *self, void *piece, int64_t at, int64_t bytes);
bool lc_upload_pieces(const lc_array *array, lc_piece_handler *fill, void *source);
bool lc_download_pieces(const lc_array *array, lc_piece_handler *take, void *sink);
bool lc_write_bytes(const lc_array *array, const void *bytes);
bool lc_read_bytes(const lc_array *array, void *bytes);

/* A contiguous copy on another device. Leaves `rows` to the caller. */
bool lc_send(lc_array *copy, const lc_array *array, lc_device *device);
/* The first element, as a Lua value. */
bool lc_read_value(const lc_array *array, lc_value *value);

#endif
