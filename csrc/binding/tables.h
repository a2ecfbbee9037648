/* Reading tables of values into arrays. Tables are read raw, and nothing here allocates in Lua.
   `dtype` may be LC_ANY_DTYPE. */
#ifndef LC_TABLES_H
#define LC_TABLES_H

#include "binding/arguments.h"

/* From a nested rectangular table, or one value. */
bool lc_dense_from_table(lc_frame *frame, int index, lc_device *device, lc_dtype dtype,
                         lc_array *out);
bool lc_jagged_from_table(lc_frame *frame, int index, lc_device *device, lc_dtype dtype,
                          lc_array *out);
/* Shares an array, or reads integers from a table. */
bool lc_get_integer_array(lc_frame *frame, int index, lc_device *device, lc_array *out);

#endif
