/* A maximum is exact in any order, so a run of floats needs no widening, and no place for each
   lane. */
#ifndef LC_MAXIMUM_H
#define LC_MAXIMUM_H

#include "cpu/cpu.h"

/* The first place of the greatest value, once all are `negated` or not. NaN is greatest either way.
   Gives -1 unless that is greater than `held`. */
int lc_find_greatest(const void *values, lc_dtype dtype, int count, bool negated, double held);

#endif
