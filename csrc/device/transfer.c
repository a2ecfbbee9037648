#include "device/transfer.h"

#include "device/queue.h"

/* Fences the half that has filled, and moves to the other once the device has finished with it. */
static bool change_halves(lc_device *device) {
  lc_command fence = {.kind = LC_FENCE, .as.fence = device->half};
  int other = 1 - device->half;
  if (!lc_enqueue_prepared(device, &fence) || !device->backend->wait(device->self, other))
    return false;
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

static bool transfer(lc_buffer *buffer, int64_t at, void *staged, int64_t bytes, bool up) {
  lc_operand host = {.data = staged}, device = {buffer, at, .written = up};
  lc_operand operands[] = {up ? device : host, up ? host : device};
  lc_command command = {LC_TRANSFER, 2, operands, .shape = {1, {bytes}}};
  return bytes == 0 || lc_enqueue(buffer->device, &command);
}

bool lc_upload(lc_buffer *buffer, int64_t at, void *staged, int64_t bytes) {
  return transfer(buffer, at, staged, bytes, true);
}

void *lc_download(lc_buffer *buffer, int64_t at, int64_t bytes) {
  lc_device *device = buffer->device;
  if (!lc_check_not_recording(device->context, "wait")) return NULL;
  void *staged = lc_stage(device, bytes);
  return staged && transfer(buffer, at, staged, bytes, false) && lc_wait(device) ? staged : NULL;
}
