/* Finding the expressions of one program, and running it. */
#ifndef LC_CONE_H
#define LC_CONE_H

#include "fusion/lowering/lower.h"

/* Takes those of the outputs that can share a program with the first, and what is computed within
   them. If that needs a value in memory that is not there yet, it gives the value. */
lc_expression *lc_collect_cone(lc_cone *cone, lc_expression *const *outputs, int count);
/* Queues the program of a cone's members, and forgets what that stores. */
bool lc_run_members(lc_device *device, lc_expression *const *members, int count,
                    lc_command *command);
/* For an output whose inputs are all stored. */
bool lc_run_alone(lc_expression *expression);
/* Copies between stored arrays of one shape and dtype, whatever deferred work reads them. */
bool lc_copy_now(const lc_array *to, const lc_array *from);

static inline bool lc_is_member(const lc_cone *cone, const lc_expression *expression) {
  return expression->pass == cone->pass;
}

#endif
