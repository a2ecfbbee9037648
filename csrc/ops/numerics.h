/* The commands that linear algebra, Fourier transforms and convolution are composed from. Their
   arguments have been checked. */
#ifndef LC_NUMERICS_H
#define LC_NUMERICS_H

#include "array/array.h"

#define LC_MOST_PARTS 4

/* The parts are an lc_problem's, from `a` on: contiguous, and with the same leading dimensions. The
   new `status` has those. */
bool lc_decompose(lc_array *status, lc_decomposition decomposition, const lc_array *const *parts,
                  int count);
/* Over the last `rank` dimensions. The way back to `length` real values overwrites `in`. */
bool lc_fourier(lc_array *out, const lc_array *in, lc_direction direction, int rank,
                int64_t length);
bool lc_correlate(lc_array *out, const lc_array *in, const lc_array *taps, const lc_shape *shape,
                  const lc_shape *start, const lc_array *wanted);

#endif
