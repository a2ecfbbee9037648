/* Arguments that are to be stored in an array. */
#ifndef LC_SOURCES_H
#define LC_SOURCES_H

#include "binding/arguments.h"

/* An array or a value. A list or a complex number becomes `made`, which suits `target`. */
bool lc_get_source(lc_frame *frame, int slot, const lc_array *target, lc_array *made,
                   lc_input *source);
/* Makes an array of the complex number. Unlike an upload, a graph can record that. */
bool lc_full_of_complex(lc_frame *frame, int slot, lc_device *device, lc_shape shape,
                        lc_dtype dtype, lc_array *out);

#endif
