/* What each line of a script costs. A line is a number from 0, which the binding gives it. */
#ifndef LC_PROFILER_H
#define LC_PROFILER_H

#include "device/device.h"

typedef struct {
  char where[LC_SITE_BYTES];
  int number, source_length; /* its two parts */
  int64_t launches, bytes, waits;
  double seconds;
} lc_line_costs;

/* Its start is null if it followed the one before it at once. */
typedef struct {
  lc_device *device;
  void *start, *end;
  int line;
} lc_timed_command;

#define LC_TIMED_COMMANDS 512

typedef struct lc_profiler {
  lc_line_costs *lines;
  int count, *table, room; /* a hash table of the lines, from 1, of twice that size */
  int line;                /* that is running */
  int64_t waits;           /* that have been counted */
  lc_timed_command timed[LC_TIMED_COMMANDS]; /* a ring of those whose times have not been read */
  int64_t oldest, newest;
  void *last_end; /* of the latest that was read */
  lc_device *last_device;
} lc_profiler;

bool lc_start_profiler(lc_context *context);
/* Says which line is running. One that there is no memory for counts as the last. */
void lc_profile_line(lc_context *context, const char *source, int number);
/* In place of the back end's `submit`. */
bool lc_submit_profiled(lc_device *device, const lc_command *command);
/* Before a wait for the device, so that its commands' times are read while it is still busy. */
void lc_read_times(lc_device *device);
/* Waits for the commands, and gives the profiler, which the caller closes. */
lc_profiler *lc_stop_profiler(lc_context *context);
/* Takes null too. */
void lc_close_profiler(lc_profiler *profiler);

#endif
