/* Elementwise operations, as other operations use them. */
#ifndef LC_OPS_ELEMENTWISE_H
#define LC_OPS_ELEMENTWISE_H

#include "ops/resolve.h"
#include "program/perform.h"

/* For inputs that are all values. */
bool lc_apply_to_values(lc_context *context, lc_op op, const lc_input *inputs, lc_value *result);
/* Some input is an array, or `out` is open. This may change the inputs. */
bool lc_apply_to_inputs(lc_context *context, lc_array *out, lc_op op, lc_input *inputs);
bool lc_apply(lc_array *out, lc_op op, lc_input a, lc_input b);
bool lc_assign(const lc_array *out, lc_input source);
/* As if all the sources were read first. There are at most LC_MAX_WRITES. */
bool lc_assign_all(const lc_array *outs, const lc_input *sources, int count);

#endif
