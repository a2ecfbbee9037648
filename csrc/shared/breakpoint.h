/* What makes an index piecewise linear. */
#ifndef LC_BREAKPOINT_H
#define LC_BREAKPOINT_H

#include "shared/dtype.h"

/* Where the coordinate i along `dim` is at least `start`, the index has jump + slope * i more. One
   that repeats has no slope, and jumps again at each multiple of its start: it is a division. */
typedef struct {
  int32_t dim, repeats;
  int64_t start, jump, slope;
} lc_breakpoint;

#endif
