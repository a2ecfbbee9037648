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

const void *lc_download(const lc_array *array, int64_t at, int64_t bytes) {
  lc_device *device = lc_device_of(array);
  if (!lc_check_not_recording(device->context, "wait")) return NULL;
  void *staged = lc_stage(device, bytes);
  return staged && transfer(array, at, staged, bytes, false) && lc_wait(device) ? staged : NULL;
}

static bool write_piece(const lc_array *array, int64_t at, const void *piece, int64_t bytes) {
  void *staged = lc_stage(lc_device_of(array), bytes);
  return staged && lc_upload(array, at, memcpy(staged, piece, (size_t)bytes), bytes);
}

bool lc_write_bytes(const lc_array *array, const void *bytes) {
  for (int64_t at = 0, total = lc_nbytes(array); at < total; at += LC_PIECE)
    if (!write_piece(array, at, (const char *)bytes + at, lc_min(LC_PIECE, total - at)))
      return false;
  return true;
}

bool lc_read_bytes(const lc_array *array, void *bytes) {
  for (int64_t at = 0, total = lc_nbytes(array); at < total; at += LC_PIECE) {
    int64_t length = lc_min(LC_PIECE, total - at);
    const void *piece = lc_download(array, at, length);
    if (!piece) return false;
    memcpy((char *)bytes + at, piece, (size_t)length);
  }
  return true;
}

bool lc_send(lc_array *copy, const lc_array *array, lc_device *device) {
  lc_array source = {0};
  bool ok = lc_array_new(copy, device, array->dtype, array->shape) &&
            lc_contiguous(&source, array, array->dtype);
  for (int64_t at = 0, total = lc_nbytes(array); ok && at < total; at += LC_PIECE) {
    int64_t length = lc_min(LC_PIECE, total - at);
    const void *piece = lc_download(&source, at, length);
    ok = piece && write_piece(copy, at, piece, length);
  }
  lc_array_close(&source);
  return ok;
}

bool lc_read_value(const lc_array *array, lc_value *value) {
  const void *element = lc_download(array, 0, lc_width(array->dtype));
  if (!element) return false;
  *value = (lc_value){lc_lua_dtype(array->dtype), {0}};
  lc_convert(&value->as, value->dtype, 1, element, array->dtype, 1, 1);
  return true;
}
