/* Elementwise operations, as other operations use them. */
#ifndef LC_OPS_ELEMENTWISE_H
#define LC_OPS_ELEMENTWISE_H

#include "fusion/calls/defer.h"
#include "ops/primitives.h"
#include "ops/resolve_call.h"

/* An elementwise primitive, for arguments that are all values. */
bool lc_apply_to_values(lc_context *context, const lc_argument *arg, lc_value *result);
/* The call that an elementwise primitive makes of dense arguments, for a new result. */
bool lc_resolve_arguments(lc_context *context, lc_call *call, const lc_argument *arg);
bool lc_apply(lc_array *out, lc_op op, lc_input a, lc_input b);
bool lc_assign(const lc_array *out, lc_input source);
/* As if all the sources were read first. There are at most LC_MAX_WRITES. */
bool lc_assign_all(const lc_array *outs, const lc_input *sources, int count);

#endif
