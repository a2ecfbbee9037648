/* Arrays as the operands of a library's planned routines. */
#ifndef LC_ROUTINES_H
#define LC_ROUTINES_H

#include "array/array.h"

#define LC_ROUTINE_ALIGNMENT 16

/* The same values, contiguous, and aligned as a plan counts on. */
bool lc_aligned(lc_array *out, const lc_array *in);
/* Whether the back end has a plan for a network's routine, or has failed in making one. */
bool lc_takes_routine(lc_device *device, const lc_routine *routine);
/* The operands may be closed, where they are absent. Those whose bits are in `written` are. */
bool lc_run_routine(lc_command command, const lc_routine *routine, const lc_array *operands,
                    unsigned written);

#endif
