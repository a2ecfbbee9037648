/* Shapes, axes and broadcasting. */
#ifndef LC_SHAPE_H
#define LC_SHAPE_H

#include "array/value.h"
#include "device/command.h"

static inline lc_shape lc_vector(int64_t length) { return (lc_shape){1, {length}}; }

typedef struct {
  bool given;
  int64_t number; /* from 1 or -1 */
} lc_axis;

static inline bool lc_same_shape(const lc_shape *a, const lc_shape *b) {
  if (a->ndim != b->ndim) return false;
  for (int d = 0; d < a->ndim; d++)
    if (a->dim[d] != b->dim[d]) return false;
  return true;
}

/* Refuses shapes whose bytes or strides would overflow. */
bool lc_check_size(lc_error *error, const lc_shape *shape, lc_dtype dtype);
/* Widens `shape` to cover `other`, if they broadcast. */
bool lc_broadcast(lc_shape *shape, const lc_shape *other);
bool lc_broadcasts_to(const lc_shape *from, const lc_shape *to);
/* Turns an axis counted from 1 or -1 into one counted from 0. */
bool lc_check_axis(lc_error *error, int argument, const lc_shape *shape, int64_t axis, int *index);
lc_text lc_shape_text(const lc_shape *shape);

#endif
