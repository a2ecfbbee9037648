/* Reductions. */
#ifndef LC_REDUCE_H
#define LC_REDUCE_H

#include "array/array.h"
#include "array/reduction.h"

bool lc_reduce_to_value(lc_reduction reduction, const lc_array *array, lc_value *value);

#endif
