/* Indices and kernels in Lua are checked on the device, long after their call has returned. This
   tells which call went wrong, and how. */
#ifndef LC_ERROR_SITE_H
#define LC_ERROR_SITE_H

#include "device/device.h"

/* X(enumerator, name, what is said of it, given the index and the bound). A bad position is
   the index itself, or what that exceeds the bound by. The index of a script's own error is the
   number of its message. */
#define LC_CAUSES(X) \
  X(LC_BAD_INDEX, "index", "index %" PRId64 " is out of range 1..%" PRId64) \
  X(LC_BAD_POSITION, "position", "position %" PRId64 " is outside its row") \
  X(LC_BAD_LABEL, "label", "label %" PRId64 " is out of range 1..%" PRId64) \
  X(LC_BAD_WEIGHTS, "weights", "weights must be finite, not negative, and not all 0") \
  X(LC_NO_NUMBER, "number", "attempt to use nil or a boolean as a number") \
  X(LC_NO_ARRAY, "array", "attempt to use nil or a boolean as an array, table or function") \
  X(LC_NO_BOOLEAN, "boolean", "only a boolean fits an array of bool") \
  X(LC_NO_INTEGER, "integer", "number has no integer representation") \
  X(LC_NO_FIT, "fit", "%" PRId64 " does not fit the array's dtype") \
  X(LC_BY_ZERO, "zero", "attempt to divide an integer by zero") \
  X(LC_NO_STEP, "step", "'for' step is zero") \
  X(LC_NO_INTERVAL, "interval", "the interval %" PRId64 "..%" PRId64 " of 'random' is empty") \
  X(LC_RAISED, "raised", "")
typedef enum { LC_CAUSES(LC_ENUMERATOR) } lc_cause;

/* The number that a device reports for a fault of that cause and place. */
int64_t lc_error_site(lc_context *context, lc_cause cause, const char *name, const char *chunk,
                      int line);
/* Keeps a message for as long as the context, since a queued command or a graph may outlive the
   function that has it. Equal messages have one number, and long ones are cut short. */
bool lc_intern_message(lc_context *context, const char *message, int64_t *number);
/* Names the function and the line that are running, for the checks that begin from now on. */
void lc_note_caller(lc_context *context, const char *name, const char *chunk, int line);
/* For indices that go from 1 to `bound`. */
lc_index_check lc_index_check_for(lc_device *device, int64_t bound);
/* Reports, once, what the device has found. */
bool lc_check_no_fault(lc_device *device);

#endif
