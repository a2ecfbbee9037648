/* A stack of a few arrays along its first or last axis is deferred, and what reads one of them
   reads past it. Elementwise work on a large one goes part by part and gives another, so that a
   state such as { x, y, z } stays in registers from one formula to the next. */
#ifndef LC_STACKS_H
#define LC_STACKS_H

#include "fusion/calls/defer.h"

/* Whether parts that are to be joined have one place each, along such an axis. */
bool lc_can_stack(const lc_array *parts, int64_t count, int along);
/* Whether all are deferred, and large enough for work on their stack to go part by part. */
bool lc_are_large_formulas(const lc_array *parts, int64_t count);
bool lc_stack(lc_array *out, const lc_array *parts, int count, int along, lc_dtype dtype);

/* lc_perform, for dense arrays. */
bool lc_perform_by_parts(const lc_call *call, lc_array *out);

#endif
