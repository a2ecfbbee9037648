/* Below the binding, a function that fails returns false or null and leaves its reason here. */
#ifndef LC_ERROR_H
#define LC_ERROR_H

#include <stdbool.h>
#include <stddef.h>

#define LC_PRINTF(format_at) __attribute__((format(printf, format_at, format_at + 1)))

typedef struct {
  int argument;       /* the position of the argument at fault, or 0 */
  bool out_of_memory; /* and the call may be made again once there is more */
  bool interrupted;
  char message[8192]; /* room for a compiler's log */
} lc_error;

/* These return false, so that a caller can report and return in one step. */
bool lc_fail(lc_error *error, const char *format, ...) LC_PRINTF(2);
bool lc_fail_argument(lc_error *error, int argument, const char *format, ...) LC_PRINTF(3);
bool lc_fail_memory(lc_error *error, const char *format, ...) LC_PRINTF(2);
bool lc_fail_host_memory(lc_error *error);
bool lc_fail_interrupted(lc_error *error);
/* Names the argument at fault, for a failure that has been reported already. */
bool lc_at_argument(lc_error *error, int argument);

/* For an error that is left when no call can raise it any more. */
void lc_print_unreported(const char *message);

/* Short text returned by value, to be used within one expression. */
typedef struct {
  char text[176];
} lc_text;

lc_text lc_bytes_text(size_t bytes);

#endif
