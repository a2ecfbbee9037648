/* Matrix products. */
#ifndef LC_MATMUL_H
#define LC_MATMUL_H

#include "array/array.h"

bool lc_matmul(lc_array *out, const lc_array *a, const lc_array *b);

#endif
