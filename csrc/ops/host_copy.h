/* Whole arrays to and from the host, piece by piece. One that is written is contiguous. */
#ifndef LC_HOST_COPY_H
#define LC_HOST_COPY_H

#include "array/array.h"
#include "device/transfer.h"

/* In row-major order. The handler stops the transfer by returning false. */
typedef bool lc_piece_handler(void *self, void *piece, int64_t at, int64_t bytes);
bool lc_upload_pieces(const lc_array *array, lc_piece_handler *fill, void *source);
bool lc_download_pieces(const lc_array *array, lc_piece_handler *take, void *sink);
bool lc_upload_bytes(const lc_array *array, const void *bytes);
bool lc_download_bytes(const lc_array *array, void *bytes);

/* A contiguous copy on another device. Leaves `rows` to the caller. */
bool lc_send(lc_array *copy, const lc_array *array, lc_device *device);
/* The first element, as a Lua value. */
bool lc_download_value(const lc_array *array, lc_value *value);

#endif
