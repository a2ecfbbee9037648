#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

static void report(lc_error *error, int argument, bool out_of_memory, const char *format,
                   va_list values) {
  error->argument = argument;
  error->out_of_memory = out_of_memory;
  error->interrupted = false;
  vsnprintf(error->message, sizeof error->message, format, values);
}

bool lc_fail(lc_error *error, const char *format, ...) {
  va_list values;
  va_start(values, format);
  report(error, 0, false, format, values);
  va_end(values);
  return false;
}

bool lc_fail_argument(lc_error *error, int argument, const char *format, ...) {
  va_list values;
  va_start(values, format);
  report(error, argument, false, format, values);
  va_end(values);
  return false;
}

bool lc_fail_memory(lc_error *error, const char *format, ...) {
  va_list values;
  va_start(values, format);
  report(error, 0, true, format, values);
  va_end(values);
  return false;
}

bool lc_fail_host_memory(lc_error *error) { return lc_fail_memory(error, "out of host memory"); }

bool lc_fail_interrupted(lc_error *error) {
  lc_fail(error, "interrupted!");
  error->interrupted = true;
  return false;
}

bool lc_at_argument(lc_error *error, int argument) {
  if (!error->out_of_memory) error->argument = argument;
  return false;
}

void lc_print_unreported(const char *message) {
  fprintf(stderr, "lua-cuda: nothing waited for this error: %s\n", message);
}

lc_text lc_bytes_text(size_t bytes) {
  static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  double amount = (double)bytes;
  int unit = 0;
  for (; amount >= 1024; unit++) amount /= 1024;
  lc_text result;
  snprintf(result.text, sizeof result.text, "%.*f %s", unit ? 1 : 0, amount, units[unit]);
  return result;
}
