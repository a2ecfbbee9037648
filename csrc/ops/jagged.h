/* Making jagged arrays and taking them apart. No function here loops over rows on the host. */
#ifndef LC_JAGGED_H
#define LC_JAGGED_H

#include "array/array.h"

/* Makes `values` jagged, from sound lengths. Waits. */
bool lc_attach_lengths(lc_array *values, const lc_array *lengths);
bool lc_row(lc_array *view, const lc_array *jagged, int64_t row);
bool lc_lengths(lc_array *out, const lc_array *jagged);
bool lc_unflatten(lc_array *out, const lc_array *values, const lc_array *lengths);
bool lc_group(lc_array *out, const lc_array *values, const lc_array *keys, int64_t rows);
/* A `width` of -1 is that of the longest row. */
bool lc_pad(lc_array *out, const lc_array *jagged, lc_value value, int64_t width);
/* A copy, dense or jagged, on any device. */
bool lc_copy_to(lc_array *out, const lc_array *array, lc_device *device);

#endif
