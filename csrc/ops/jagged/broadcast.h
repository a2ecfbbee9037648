/* Elementwise calls on jagged arrays that have inner dimensions. */
#ifndef LC_BROADCAST_H
#define LC_BROADCAST_H

#include "array/call.h"

/* Makes the inputs into arrays that broadcast against the values, as dense arrays do. Those that it
   replaces then point into `made`, which the caller closes. They are the arguments from `first`
   on. */
bool lc_line_up(lc_input *inputs, int count, int first, const lc_array *out, lc_array *made);

#endif
