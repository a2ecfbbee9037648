#include "core/transfer.h"

#include <string.h>

#include "core/elementwise.h"
#include "core/queue.h"

/* Fences the half that has filled, and moves to the other once the device has finished with it. */
static bool change_halves(lc_device *device) {
  lc_command fence = {.kind = LC_FENCE, .as.fence = device->half};
  int other = 1 - device->half;
  if (!lc_dispatch(device, &fence) || !device->backend->wait(device->self, other)) return false;
  device->half = other;
  device->staged = 0;
  return true;
}

void *lc_stage(lc_device *device, int64_t bytes) {
  size_t size = (size_t)lc_ceil_div(bytes, 16) * 16;
  if (!lc_check_usable(device) || !lc_check_not_recording(device->context, "upload")) return NULL;
  if (device->staged + size > LC_STAGING_HALF && !change_halves(device)) return NULL;
  device->staged += size;
  return device->staging->halves[device->half] + device->staged - size;
}

static bool transfer(const lc_array *array, int64_t at, void *staged, int64_t bytes, bool up) {
  lc_operand host = {.data = staged}, device = up ? lc_written(array) : lc_read(array);
  device.offset += at;
  lc_operand operands[] = {up ? device : host, up ? host : device};
  lc_command command = {LC_TRANSFER, 2, operands, .shape = lc_vector(bytes)};
  return bytes == 0 || lc_submit(lc_device_of(array), &command);
}

bool lc_upload(const lc_array *array, int64_t at, void *staged, int64_t bytes) {
  return transfer(array, at, staged, bytes, true);
}

void *lc_download(const lc_array *array, int64_t at, int64_t bytes) {
  lc_device *device = lc_device_of(array);
  if (!lc_check_not_recording(device->context, "wait")) return NULL;
  void *staged = lc_stage(device, bytes);
  return staged && transfer(array, at, staged, bytes, false) && lc_wait(device) ? staged : NULL;
}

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
    if (!lc_upload(array, at, piece, bytes)) return false;
  }
  return true;
}

bool lc_download_pieces(const lc_array *array, lc_piece_handler *take, void *sink) {
  lc_array flat = {0};
  bool ok = lc_contiguous(&flat, array, array->dtype);
  for (int64_t at = 0, total = lc_nbytes(array); ok && at < total; at += LC_PIECE) {
    int64_t bytes = lc_min(LC_PIECE, total - at);
    void *piece = lc_download(&flat, at, bytes);
    ok = piece && take(sink, piece, at, bytes);
  }
  lc_array_close(&flat);
  return ok;
}

static bool copy_in(void *source, void *piece, int64_t at, int64_t bytes) {
  return memcpy(piece, (char *)source + at, (size_t)bytes);
}

bool lc_write_bytes(const lc_array *array, const void *bytes) {
  return lc_upload_pieces(array, copy_in, (void *)bytes);
}

static bool copy_out(void *sink, void *piece, int64_t at, int64_t bytes) {
  return memcpy((char *)sink + at, piece, (size_t)bytes);
}

bool lc_read_bytes(const lc_array *array, void *bytes) {
  return lc_download_pieces(array, copy_out, bytes);
}

static bool pass_on(void *copy, void *piece, int64_t at, int64_t bytes) {
  void *staged = lc_stage(lc_device_of(copy), bytes);
  return staged && lc_upload(copy, at, memcpy(staged, piece, (size_t)bytes), bytes);
}

bool lc_send(lc_array *copy, const lc_array *array, lc_device *device) {
  return lc_array_new(copy, device, array->dtype, array->shape) &&
         lc_download_pieces(array, pass_on, copy);
}

bool lc_read_value(const lc_array *array, lc_value *value) {
  const void *element = lc_download(array, 0, lc_width(array->dtype));
  if (!element) return false;
  *value = (lc_value){lc_lua_dtype(array->dtype), {0}};
  lc_convert(&value->as, value->dtype, 1, element, array->dtype, 1, 1);
  return true;
}
