/* Operations that rewrite each row, or each line along an axis: cumsum and the sorts. */
#ifndef LC_ALONG_H
#define LC_ALONG_H

#include "array/array.h"

bool lc_cumsum(lc_array *out, const lc_array *array, lc_axis axis);
bool lc_sort(lc_array *out, const lc_array *array, lc_axis axis, bool descending, bool indices);

#endif
