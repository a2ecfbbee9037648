/* Arrays whose memory other programs use too. */
#ifndef LC_FOREIGN_ARRAY_H
#define LC_FOREIGN_ARRAY_H

#include "array/array.h"

/* Queues all of the device's work, and gives the stream that has it, if there is one. */
bool lc_flush(lc_device *device, void **stream);
/* Performs the array's pending work, and keeps all later work on it from being put off. */
bool lc_expose(const lc_array *array);

/* Memory from elsewhere, as its owner describes it. Null strides are those of row-major order. */
typedef struct {
  lc_device *device;
  char *data;
  lc_dtype dtype;
  int ndim;
  const int64_t *shape, *strides;
  bool readonly;
  void (*release)(void *);
  void *argument;
} lc_foreign;

bool lc_foreign_shape(const lc_foreign *memory, lc_shape *shape);
/* Only once this has succeeded will `release` be called. */
bool lc_wrap(lc_array *array, const lc_foreign *memory);

/* Orders the device's work with a stream of another program. */
bool lc_order(lc_device *device, lc_ordering ordering, void *stream);

#endif
