/* Joining arrays. */
#ifndef LC_CONCAT_H
#define LC_CONCAT_H

#include "ops/primitives.h"

/* The parts fit together into that shape, which is not too large. */
bool lc_concat(lc_array *out, const lc_array *parts, int64_t count, int along, lc_shape shape,
               lc_dtype dtype);

#endif
