/* Elementwise calls whose results go into arrays that exist. */
#ifndef LC_WRITE_H
#define LC_WRITE_H

#include "array/call.h"
#include "fusion/expression.h"

/* The inputs may overlap `out`. */
bool lc_write(const lc_call *call, const lc_array *out);
/* Several writes, to arrays that do not overlap each other or another's inputs. */
bool lc_perform_together(const lc_call *calls, const lc_array *outs, int count);

#endif
