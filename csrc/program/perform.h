/* Carrying out calls that have been resolved.

   Here and in ops/, a closed `out` receives a new array, and an open one is written. */
#ifndef LC_PERFORM_H
#define LC_PERFORM_H

#include "array/call.h"

bool lc_perform(const lc_call *call, lc_array *out);
bool lc_astype(lc_array *out, const lc_array *array, lc_dtype dtype);
/* A share if the array is contiguous and of that dtype already, else a copy. */
bool lc_contiguous(lc_array *out, const lc_array *array, lc_dtype dtype);
/* `command` is a fold that lacks its operands. */
bool lc_perform_fold(lc_command command, lc_operand out, const lc_array *array);
/* Folds all of an array that is not empty to a Lua value. Waits. */
bool lc_fold_to_value(lc_fold fold, const lc_array *array, lc_value *value);

#endif
