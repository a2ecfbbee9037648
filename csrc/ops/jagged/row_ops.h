/* Making jagged arrays and taking them apart. No function here loops over rows on the host. */
#ifndef LC_ROW_OPS_H
#define LC_ROW_OPS_H

#include "array/array.h"

/* Makes `values` jagged, from sound lengths. Waits. */
bool lc_attach_lengths(lc_array *values, const lc_array *lengths);
/* Makes a share of a jagged array into one of its row. Waits. */
bool lc_select_row(lc_array *view, int64_t row);

#endif
