/* Views. These change a description in place; apply them to a share or a plain struct copy. */
#ifndef LC_VIEW_H
#define LC_VIEW_H

#include "array/array.h"

void lc_select(lc_array *view, int axis, int64_t index);
/* Bounds are as in string.sub. A negative step walks that range backwards. */
void lc_slice(lc_array *view, int axis, int64_t first, int64_t last, int64_t step);
void lc_narrow(lc_array *view, int axis, int64_t start, int64_t count, int64_t step);
void lc_swap_axes(lc_array *view, int a, int b);

#endif
