/* Views. These change a description in place; apply them to a share or a plain struct copy. */
#ifndef LC_VIEW_H
#define LC_VIEW_H

#include "array/array.h"

void lc_select(lc_array *view, int64_t index);
void lc_narrow(lc_array *view, int axis, int64_t start, int64_t count, int64_t step);
void lc_swap_axes(lc_array *view, int a, int b);
/* Bounds are as in string.sub. */
bool lc_slice(lc_array *view, int axis, int64_t first, int64_t last, int64_t step);
bool lc_reshape(lc_array *view, lc_shape shape);
/* `axes` count from 1 or -1; null reverses them. */
bool lc_transpose(lc_array *view, const lc_shape *axes);
/* These two make it read-only, since elements then repeat. */
bool lc_broadcast_to(lc_array *view, lc_shape shape);
bool lc_windows(lc_array *view, int axis, int64_t size);
bool lc_reinterpret(lc_array *view, lc_dtype dtype);

#endif
