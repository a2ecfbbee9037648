/* Operations that rewrite each row, or each line along an axis: scans and sorts; and searching. */
#ifndef LC_SCAN_SORT_H
#define LC_SCAN_SORT_H

#include "array/array.h"
#include "array/reduction.h"

bool lc_scan(lc_array *out, lc_reduction reduction, const lc_array *array, lc_axis axis);

#endif
