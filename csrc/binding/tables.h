/* Reading Lua tables into closed arrays. Tables are read raw, and nothing here allocates in Lua.
   `dtype` may be LC_ANY_DTYPE. */
#ifndef LC_TABLES_H
#define LC_TABLES_H

#include "binding/arguments.h"

/* From a nested rectangular table, or one value. */
bool lc_read_dense(lc_frame *frame, int index, lc_device *device, lc_dtype dtype, lc_array *out);
bool lc_read_jagged(lc_frame *frame, int index, lc_device *device, lc_dtype dtype, lc_array *out);
/* Shares an array of one of `types`, or reads integers from a table. */
bool lc_read_integers(lc_frame *frame, int index, unsigned types, lc_device *device, lc_array *out);
/* Borrows the dense arrays of a list, into memory that the caller frees. */
lc_array *lc_read_arrays(lc_frame *frame, int index, int64_t *count);
/* From a list of arrays, a matrix or a jagged array. */
bool lc_read_pointers(lc_frame *frame, int index, lc_space space, lc_pointers *out);

#endif
