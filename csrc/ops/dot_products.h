/* A product with a vector or a few, or whose sums are short, is limited by the memory or by its
   launch. So it is a sum like any other, and can merge with the work around it. */
#ifndef LC_DOT_PRODUCTS_H
#define LC_DOT_PRODUCTS_H

#include "array/array.h"

/* The factors fit each other, and give a result of that shape. */
bool lc_suits_dot_products(const lc_array *a, const lc_array *b, const lc_shape *shape,
                           lc_dtype dtype);
/* `out` is as for lc_perform_fold, but may be replaced by a new array. */
bool lc_dot_products(lc_array *out, bool is_new, const lc_array *a, const lc_array *b);

#endif
