/* Reading tables of values into arrays. Tables are read raw, and nothing here allocates in Lua.
   `dtype` may be LC_ANY_DTYPE. */
#ifndef LC_FROM_TABLE_H
#define LC_FROM_TABLE_H

#include "binding/args/read_argument.h"

/* From a nested rectangular table, or one value. */
bool lc_dense_from_table(lc_frame *frame, int index, lc_device *device, lc_dtype dtype,
                         lc_array *out);
bool lc_jagged_from_table(lc_frame *frame, int index, lc_device *device, lc_dtype dtype,
                          lc_array *out);
/* Makes an array of the complex number. Unlike an upload, a graph can record that. */
bool lc_full_of_complex(lc_frame *frame, int slot, lc_device *device, lc_shape shape,
                        lc_dtype dtype, lc_array *out);
/* Any of these, to be stored in `target`. */
bool lc_values_from_table(lc_frame *frame, int slot, const lc_array *target, bool may_have_rows,
                          lc_array *out);

#endif
