/* Indices are checked on the device, long after their call has returned. This tells which call had
   the bad one. */
#ifndef LC_BLAME_H
#define LC_BLAME_H

#include "device/device.h"

/* Names the function and the line that are running, for the checks that begin from now on. */
void lc_note_caller(lc_context *context, const char *name, const char *chunk, int line);
/* For indices that go from 1 to `bound`. */
lc_index_check lc_index_check_for(lc_device *device, int64_t bound);
/* Reports, once, what the device has found. */
bool lc_check_no_fault(lc_device *device);

#endif
