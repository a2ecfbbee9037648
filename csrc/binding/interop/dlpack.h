/* DLPack 1, whose structures are laid out here as its header lays them out. */
#ifndef LC_DLPACK_H
#define LC_DLPACK_H

#include "array/array.h"

typedef struct DLManagedTensorVersioned {
  uint32_t major, minor;
  void *manager;
  void (*deleter)(struct DLManagedTensorVersioned *);
  uint64_t flags;
  void *data;
  int32_t device_type, device_id, ndim;
  uint8_t code, bits;
  uint16_t lanes;
  int64_t *shape, *strides;
  uint64_t byte_offset;
} lc_tensor;

/* `stream` is the other program's. Where it is not given, these wait instead. */
lc_tensor *lc_to_dlpack(const lc_array *array, void *const *stream);
bool lc_from_dlpack(lc_array *array, lc_context *context, lc_tensor *tensor, void *const *stream);

#endif
