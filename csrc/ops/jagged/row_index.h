/* Giving values their rows, and what follows from rows alone. Nothing here waits. */
#ifndef LC_JAGGED_ROW_INDEX_H
#define LC_JAGGED_ROW_INDEX_H

#include "array/array.h"

/* Makes `values` jagged along their first dimension. The offsets are sound, fill their buffer, and
   are never written again. Kernels take a shorter way if no row `may_be_empty`. */
bool lc_attach_rows(lc_array *values, const lc_array *offsets, bool may_be_empty);
/* These give a jagged array that has for each item its row's value, or its row's number from 1. */
bool lc_spread(lc_array *out, const lc_array *per_row, lc_rows *rows);
bool lc_row_ids(lc_array *out, lc_rows *rows, lc_dtype dtype);

#endif
