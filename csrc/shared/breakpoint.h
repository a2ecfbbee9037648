/* What makes an index piecewise linear. */
#ifndef LC_BREAKPOINT_H
#define LC_BREAKPOINT_H

#include "shared/dtype.h"

/* Where the coordinate i along `dim` is at least `start`, the index has jump + slope * i more. */
typedef struct {
  int64_t dim, start, jump, slope;
} lc_breakpoint;

#endif
