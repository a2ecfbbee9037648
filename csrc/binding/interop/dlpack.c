#include "binding/interop/dlpack.h"

#include "binding/interop/foreign_array.h"
#include "device/context.h"
#include "device/queue.h"

enum { READ_ONLY = 1 };
enum { ON_CPU = 1, ON_CUDA = 2, CUDA_PINNED = 3, CUDA_MANAGED = 13 };
enum { INTEGER, UNSIGNED, FLOAT, BRAIN_FLOAT = 4, COMPLEX, BOOL };

static uint8_t code_of(lc_dtype dtype) {
  lc_dtype_info info = lc_dtype_describe(dtype);
  switch (info.kind) {
  case LC_KIND_BOOL: return BOOL;
  case LC_KIND_INTEGER: return info.is_signed ? INTEGER : UNSIGNED;
  case LC_KIND_FLOAT: return dtype == LC_BFLOAT16 ? BRAIN_FLOAT : FLOAT;
  case LC_KIND_COMPLEX: break;
  }
  return COMPLEX;
}

typedef struct {
  lc_tensor tensor;
  int64_t shape[LC_MAX_DIMS], strides[LC_MAX_DIMS];
} export;

static void delete_export(lc_tensor *tensor) {
  lc_external_drop(tensor->manager);
  free(tensor);
}

lc_tensor *lc_to_dlpack(const lc_array *array, void *const *stream) {
  lc_device *device = lc_device_of(array);
  lc_buffer *buffer = array->buffer;
  bool ok = lc_expose(array) &&
            (stream ? lc_order(device, LC_STREAM_FOLLOWS, *stream) : lc_wait(device)) &&
            lc_buffer_export(buffer);
  export *made = ok ? lc_new(lc_errors(array), 1, sizeof *made) : NULL;
  if (!made) return NULL;
  memcpy(made->shape, array->shape.dim, sizeof made->shape);
  memcpy(made->strides, array->stride, sizeof made->strides);
  made->tensor = (lc_tensor){
      .major = 1,
      .manager = lc_external_retain(buffer->external),
      .deleter = delete_export,
      .flags = array->readonly ? READ_ONLY : 0,
      .data = lc_size(&array->shape) > 0 ? lc_buffer_address(buffer, array->offset) : NULL,
      .device_type = device->backend->dlpack_types[buffer->space],
      .device_id = buffer->space == LC_DEVICE_MEMORY ? device->ordinal : 0,
      .ndim = array->shape.ndim,
      .code = code_of(array->dtype),
      .bits = (uint8_t)(8 * lc_width(array->dtype)),
      .lanes = 1,
      .shape = made->shape,
      .strides = made->strides,
  };
  return &made->tensor;
}

static bool find_dtype(lc_error *error, const lc_tensor *tensor, lc_dtype *dtype) {
  if (tensor->lanes != 1)
    return lc_fail(error, "the tensor's elements have %d lanes; make those its last dimension",
                   tensor->lanes);
  for (*dtype = 0; *dtype < LC_DTYPE_COUNT; ++*dtype)
    if (code_of(*dtype) == tensor->code && 8 * lc_width(*dtype) == tensor->bits) return true;
  return lc_fail(error, "there is no dtype for DLPack's type code %d with %d bits", tensor->code,
                 tensor->bits);
}

static lc_device *find_numbered(lc_context *context, const lc_backend *backend, int ordinal) {
  char name[sizeof context->devices->name];
  lc_device_name(backend, ordinal, name, sizeof name);
  return lc_find_device(context, name);
}

/* DLPack numbers all managed and pinned memory 0, so the back ends are asked whose it is. */
static const lc_backend *locate(const lc_tensor *tensor, int *ordinal) {
  for (const lc_backend *const *backend = lc_backends; tensor->data && *backend; backend++)
    if ((*backend)->locate && (*ordinal = (*backend)->locate(tensor->data)) >= 0) return *backend;
  return NULL;
}

static lc_device *find_device(lc_context *context, const lc_tensor *tensor) {
  int type = tensor->device_type, ordinal;
  if (type == ON_CPU || type == CUDA_PINNED) return lc_host_device(context);
  const lc_backend *owner = type == CUDA_MANAGED ? locate(tensor, &ordinal) : NULL;
  if (owner) return find_numbered(context, owner, ordinal);
  for (const lc_backend *const *backend = lc_backends; *backend; backend++) {
    if ((*backend)->dlpack_types[LC_DEVICE_MEMORY] != (type == CUDA_MANAGED ? ON_CUDA : type) ||
        type == 0 || tensor->device_id < 0)
      continue;
    return find_numbered(context, *backend, tensor->device_id);
  }
  lc_fail(&context->error, "DLPack's device type %d, number %d, is neither the CPU nor a CUDA GPU",
          type, tensor->device_id);
  return NULL;
}

static void delete_import(void *argument) {
  lc_tensor *tensor = argument;
  if (tensor->deleter) tensor->deleter(tensor);
}

/* A GPU may still be writing to pinned memory, and the CPU cannot queue behind a stream. */
static bool wait_for_writers(lc_context *context, const lc_tensor *tensor) {
  if (tensor->device_type != CUDA_PINNED) return true;
  int ordinal;
  const lc_backend *owner = locate(tensor, &ordinal);
  if (!lc_current_device(context) || (owner && !find_numbered(context, owner, ordinal)))
    return false;
  for (lc_device *device = context->devices; device; device = device->next)
    if (!lc_order(device, LC_EVERY_STREAM_LEADS, NULL)) return false;
  return true;
}

/* CuPy divides a negative stride in bytes as if it were unsigned. Multiplying undoes that. */
static const int64_t *mend_strides(const lc_tensor *tensor, int64_t *mended) {
  if (!tensor->strides || tensor->ndim > LC_MAX_DIMS) return tensor->strides;
  for (int d = 0, width = tensor->bits / 8; d < tensor->ndim; d++) {
    uint64_t stride = (uint64_t)tensor->strides[d];
    mended[d] = stride <= UINT64_MAX / (unsigned)width ? (int64_t)(stride * (unsigned)width) / width
                                                       : tensor->strides[d];
  }
  return mended;
}

/* Another major version may have nothing in the same place but that number. */
bool lc_from_dlpack(lc_array *array, lc_context *context, lc_tensor *tensor, void *const *stream) {
  if (!tensor) return lc_fail(&context->error, "the tensor is a null pointer");
  if (tensor->major != 1)
    return lc_fail(&context->error,
                   "a DLManagedTensorVersioned of version 1 expected, got version %u",
                   tensor->major);
  lc_foreign memory = {.data = tensor->data ? (char *)tensor->data + tensor->byte_offset : NULL,
                       .ndim = tensor->ndim,
                       .shape = tensor->shape,
                       .readonly = tensor->flags & READ_ONLY,
                       .release = delete_import,
                       .argument = tensor};
  int64_t strides[LC_MAX_DIMS];
  if (!find_dtype(&context->error, tensor, &memory.dtype)) return false;
  memory.strides = mend_strides(tensor, strides);
  return (memory.device = find_device(context, tensor)) && wait_for_writers(context, tensor) &&
         lc_order(memory.device, stream ? LC_STREAM_LEADS : LC_EVERY_STREAM_LEADS,
                  stream ? *stream : NULL) &&
         lc_wrap(array, &memory);
}
