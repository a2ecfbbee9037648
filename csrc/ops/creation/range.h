/* Filling a contiguous array with evenly spaced numbers. */
#ifndef LC_RANGE_H
#define LC_RANGE_H

#include "array/array.h"

bool lc_fill_range(const lc_array *out, lc_range range);
bool lc_fill_steps(const lc_array *out, int64_t first, int64_t step);

#endif
