/* Joining arrays. */
#ifndef LC_CONCAT_H
#define LC_CONCAT_H

#include "array/array.h"

bool lc_concat(lc_array *out, const lc_array *parts, int64_t count, int64_t axis);

#endif
