#include "binding/interop/foreign_array.h"

#include <inttypes.h>

#include "device/queue.h"
#include "fusion/overwrite.h"
#include "fusion/snapshot.h"

#define BLOCK_ALIGNMENT 256
#define MOST_BYTES ((int64_t)1 << 56)

bool lc_flush(lc_device *device, void **stream) {
  *stream = NULL;
  return lc_start_work(device) &&
         (!device->backend->stream || device->backend->stream(device->self, stream));
}

/* Whoever gets the address may write there. The array may itself be a snapshot, and move. */
bool lc_expose(const lc_array *array) {
  lc_device *device = lc_device_of(array);
  bool ok = lc_check_not_recording(device->context, "give out an address") &&
            lc_protect_snapshots(array->buffer) && lc_prepare_write(array->buffer) &&
            lc_flush(device, &(void *){NULL});
  array->buffer->address_has_left |= ok;
  return ok;
}

bool lc_foreign_shape(const lc_foreign *memory, lc_shape *shape) {
  lc_error *error = lc_error_of(memory->device);
  *shape = (lc_shape){memory->ndim};
  if (shape->ndim < 0 || shape->ndim > LC_MAX_DIMS)
    return lc_fail(error, "an array has 0 to %d dimensions, not %d", LC_MAX_DIMS, shape->ndim);
  if (shape->ndim > 0 && !memory->shape) return lc_fail(error, "the shape is a null pointer");
  for (int d = 0; d < shape->ndim; d++)
    if ((shape->dim[d] = memory->shape[d]) < 0)
      return lc_fail(error, "dimension %d is %" PRId64, d + 1, shape->dim[d]);
  return lc_check_size(error, shape, memory->dtype);
}

static bool take_layout(lc_array *array, const lc_foreign *memory) {
  lc_error *error = lc_error_of(memory->device);
  lc_shape shape;
  if (!lc_foreign_shape(memory, &shape)) return false;
  *array = (lc_array){.dtype = memory->dtype, .owner = true, .readonly = memory->readonly};
  lc_set_row_major(array, shape);
  for (int d = 0; memory->strides && lc_size(&shape) > 0 && d < shape.ndim; d++) {
    if (shape.dim[d] <= 1) continue;
    int64_t stride = memory->strides[d], most = MOST_BYTES / lc_width(array->dtype) / shape.dim[d];
    if (stride < -most || stride > most)
      return lc_fail(error, "the stride of dimension %d, %" PRId64 ", is too large", d + 1, stride);
    array->stride[d] = stride;
  }
  return true;
}

/* It is sure not to if each dimension steps over all of those with shorter strides. */
static bool may_repeat_elements(const lc_array *array) {
  const int64_t *dim = array->shape.dim;
  for (int d = 0; d < array->shape.ndim; d++) {
    int64_t stride = llabs(array->stride[d]), reach = 0;
    for (int e = 0; e < array->shape.ndim; e++)
      if (e != d && llabs(array->stride[e]) <= stride)
        reach += (dim[e] - 1) * llabs(array->stride[e]);
    if (dim[d] > 1 && stride <= reach) return true;
  }
  return false;
}

static bool check_address(const lc_foreign *memory, lc_span span) {
  const lc_device *device = memory->device;
  const lc_backend *backend = device->backend;
  lc_error *error = lc_error_of(device);
  int width = lc_width(memory->dtype);
  if (!memory->data) return lc_fail(error, "the data is a null pointer");
  if ((uintptr_t)memory->data % (uintptr_t)width != 0)
    return lc_fail(error, "the data is not aligned: %s needs a multiple of %d bytes",
                   lc_dtype_name(memory->dtype), width);
  return !backend->reaches ||
         (backend->reaches(device->self, memory->data + span.from) &&
          backend->reaches(device->self, memory->data + span.to - 1)) ||
         lc_fail(error, "the data is not in the memory of %s", device->name);
}

/* The block begins where one of the pool's could, so an offset tells an element's alignment. */
bool lc_wrap(lc_array *array, const lc_foreign *memory) {
  lc_device *device = memory->device;
  if (!lc_check_not_recording(device->context, "take another program's memory") ||
      !lc_check_usable(device) || !take_layout(array, memory))
    return false;
  char *start = NULL;
  size_t bytes = 0;
  if (lc_size(&array->shape) > 0) {
    lc_span span = lc_span_of(array);
    if (!check_address(memory, span)) return false;
    array->offset = (int64_t)((uintptr_t)(memory->data + span.from) % BLOCK_ALIGNMENT) - span.from;
    array->readonly |= may_repeat_elements(array);
    start = memory->data - array->offset;
    bytes = (size_t)(array->offset + span.to);
  }
  array->buffer = lc_buffer_new(device, LC_DEVICE_MEMORY, bytes);
  lc_external *external = array->buffer ? lc_external_import(lc_error_of(device), start, bytes,
                                                             memory->release, memory->argument)
                                        : NULL;
  if (external) lc_buffer_adopt(array->buffer, external);
  return external != NULL;
}

bool lc_order(lc_device *device, lc_ordering ordering, void *stream) {
  if (device->backend->order) return device->backend->order(device->self, ordering, stream);
  return ordering != LC_STREAM_FOLLOWS || lc_wait(device);
}
