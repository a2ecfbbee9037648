/* The device, shape and rows of an elementwise call, and the checks on its `out`. */
#ifndef LC_RESOLVE_CALL_H
#define LC_RESOLVE_CALL_H

#include "array/call.h"

/* Some input is an array, or `out` is open. Inner dimensions have been through lc_line_up. */
bool lc_resolve(lc_context *context, lc_call *call, lc_op op, const lc_input *inputs,
                const lc_array *out);
/* The call that writes `source`, which is a function's second argument, into `out`. */
bool lc_resolve_assignment(lc_call *call, const lc_array *out, lc_input source);
bool lc_check_writable(const lc_array *out, int argument, lc_dtype result);
bool lc_check_device(const lc_array *array, int argument, const lc_device *device);
/* Waits unless the rows are shared. */
bool lc_check_rows(const lc_array *jagged, int argument, const lc_rows *rows);

#endif
