/* A reduction of a few values for each result, written out as elementwise work on slices. It then
   merges with anything, and has a fold's bits, since a fold takes so few in order. */
#ifndef LC_SHORT_REDUCE_H
#define LC_SHORT_REDUCE_H

#include "array/reduction.h"
#include "fusion/calls/defer.h"

bool lc_is_short(lc_reduction reduction, const lc_folding *folding, const lc_array *array,
                 bool keeps);
/* Makes `out`, of that shape. */
bool lc_reduce_by_slices(lc_array *out, const lc_shape *shape, lc_reduction reduction,
                         const lc_folding *folding, const lc_array *array);

/* The same for a matrix product, which is summed in its own precision, as a library's is. */
bool lc_is_short_product(int64_t depth, int64_t results, lc_dtype dtype);
/* The factors broadcast to the shape, but for a last axis that is summed. `out` may be open. */
bool lc_multiply_by_slices(lc_array *out, const lc_shape *shape, lc_dtype dtype,
                           const lc_array *left, const lc_array *right);

#endif
