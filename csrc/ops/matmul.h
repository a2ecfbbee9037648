/* Matrix products, over batches that broadcast. */
#ifndef LC_OPS_MATMUL_H
#define LC_OPS_MATMUL_H

#include "array/array.h"

bool lc_product_shape(const lc_array *a, const lc_array *b, lc_shape *shape);
/* One of the two is float or complex. */
bool lc_matmul(lc_array *out, const lc_array *a, const lc_array *b);

#endif
