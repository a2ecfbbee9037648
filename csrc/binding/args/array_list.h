/* Reading Lua lists of arrays. Nothing here allocates in Lua. */
#ifndef LC_ARRAY_LIST_H
#define LC_ARRAY_LIST_H

#include "binding/args/read_argument.h"

/* Borrows the dense arrays of a list, into memory that the caller frees. */
lc_array *lc_get_arrays(lc_frame *frame, int index, int64_t *count);
/* From a list of arrays, a matrix or a jagged array. */
bool lc_get_pointers(lc_frame *frame, int index, lc_space space, lc_pointers *out);

#endif
