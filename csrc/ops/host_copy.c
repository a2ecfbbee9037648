#include "ops/host_copy.h"

#include <string.h>

#include "fusion/calls/defer.h"

/* Kernels count on a bool being 0 or 1. */
static void make_bools(unsigned char *bytes, int64_t count) {
  for (int64_t i = 0; i < count; i++) bytes[i] = bytes[i] != 0;
}

bool lc_upload_pieces(const lc_array *array, lc_piece_handler *fill, void *source) {
  for (int64_t at = 0, total = lc_nbytes(array); at < total; at += LC_PIECE) {
    int64_t bytes = lc_min(LC_PIECE, total - at);
    void *piece = lc_stage(lc_device_of(array), bytes);
    if (!piece || !fill(source, piece, at, bytes)) return false;
    if (array->dtype == LC_BOOL) make_bools(piece, bytes);
    if (!lc_upload(array->buffer, array->offset + at, piece, bytes)) return false;
  }
  return true;
}

bool lc_download_pieces(const lc_array *array, lc_piece_handler *take, void *sink) {
  lc_array flat = {0};
  bool ok = lc_contiguous(&flat, array, array->dtype);
  for (int64_t at = 0, total = lc_nbytes(array); ok && at < total; at += LC_PIECE) {
    int64_t bytes = lc_min(LC_PIECE, total - at);
    void *piece = lc_download(flat.buffer, flat.offset + at, bytes);
    ok = piece && take(sink, piece, at, bytes);
  }
  lc_array_close(&flat);
  return ok;
}

static bool copy_in(void *source, void *piece, int64_t at, int64_t bytes) {
  return memcpy(piece, (char *)source + at, (size_t)bytes);
}

bool lc_upload_bytes(const lc_array *array, const void *bytes) {
  return lc_upload_pieces(array, copy_in, (void *)bytes);
}

static bool copy_out(void *sink, void *piece, int64_t at, int64_t bytes) {
  return memcpy((char *)sink + at, piece, (size_t)bytes);
}

bool lc_download_bytes(const lc_array *array, void *bytes) {
  return lc_download_pieces(array, copy_out, bytes);
}

static bool pass_on(void *sink, void *piece, int64_t at, int64_t bytes) {
  const lc_array *copy = sink;
  void *staged = lc_stage(lc_device_of(copy), bytes);
  return staged && lc_upload(copy->buffer, at, memcpy(staged, piece, (size_t)bytes), bytes);
}

bool lc_send(lc_array *copy, const lc_array *array, lc_device *device) {
  return lc_array_new(copy, device, array->dtype, array->shape) &&
         lc_download_pieces(array, pass_on, copy);
}

bool lc_download_value(const lc_array *array, lc_value *value) {
  const void *element = lc_download(array->buffer, array->offset, lc_width(array->dtype));
  if (!element) return false;
  *value = (lc_value){lc_lua_dtype(array->dtype), {0}};
  lc_convert(&value->as, value->dtype, 1, element, array->dtype, 1, 1);
  return true;
}
