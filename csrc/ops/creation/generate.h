/* Arrays made from a rule: constants, ranges and random numbers. */
#ifndef LC_GENERATE_H
#define LC_GENERATE_H

#include "array/array.h"
#include "ops/creation/range.h"

bool lc_full(lc_array *out, lc_device *device, lc_shape shape, lc_value value, lc_dtype dtype);
bool lc_arange(lc_array *out, lc_device *device, int64_t first, int64_t last, int64_t step,
               lc_dtype dtype);
bool lc_linspace(lc_array *out, lc_device *device, lc_value first, lc_value last, int64_t count,
                 lc_dtype dtype);
bool lc_random(lc_array *out, lc_device *device, lc_shape shape, lc_dtype dtype, bool normal);
bool lc_random_integers(lc_array *out, lc_device *device, lc_shape shape, lc_dtype dtype,
                        int64_t low, int64_t high);
/* The generator that a draw counts on: the context's, or that of the graph being recorded, which
   may also set `base`, as lc_graph_generator does. Null on failure. */
lc_generator *lc_generator_for(lc_device *device, const lc_array **base);
void lc_seed(lc_context *context, uint64_t seed);

#endif
