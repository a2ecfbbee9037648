/* Keeping what a mask marks. Both functions wait for the result's size. */
#ifndef LC_MASKS_H
#define LC_MASKS_H

#include "array/array.h"

/* The row-major positions, from 1, of the values that are true or not 0. */
bool lc_nonzero(lc_array *out, const lc_array *mask);
/* The mask is 1-D, with a bool for each item along the first dimension. Rows, if any, all stay. */
bool lc_filter(lc_array *out, const lc_array *array, const lc_array *mask);

#endif
