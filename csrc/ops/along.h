/* Operations that rewrite each row, or each line along an axis: scans and sorts; and searching. */
#ifndef LC_ALONG_H
#define LC_ALONG_H

#include "array/array.h"
#include "array/reduction.h"

bool lc_scan(lc_array *out, lc_reduction reduction, const lc_array *array, lc_axis axis);
bool lc_sort(lc_array *out, const lc_array *array, lc_axis axis, bool descending, bool indices);
/* It has float32 or float64. */
bool lc_softmax_rows(lc_array *out, const lc_array *jagged);
/* The indices of the first `count` that a sort would give. The array is dense, and has so many. */
bool lc_find_best(lc_array *out, const lc_array *array, lc_axis axis, bool descending,
                  int64_t count);
/* `sorted` is 1-D. Both are on one device and of one native dtype. */
bool lc_search(lc_array *out, const lc_array *sorted, const lc_array *values, bool after_equals);

#endif
