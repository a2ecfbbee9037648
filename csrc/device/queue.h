/* Sending work to a device, and waiting for it. */
#ifndef LC_QUEUE_H
#define LC_QUEUE_H

#include "device/memory/buffer.h"

/* Brings deferred operations up to date with the command's operands, then enqueues it. */
bool lc_enqueue(lc_device *device, lc_command *command);
/* Finds addresses and scratch, and gives the command to the back end or a recording graph. */
bool lc_enqueue_prepared(lc_device *device, lc_command *command);
/* Asks the back end's `lags`, if the program is large and could be run another way. */
bool lc_would_lag(lc_device *device, lc_command *command);
/* Submits the work that is required, and the messages. */
bool lc_start_work(lc_device *device);
/* First starts that work. Also reports an index that was found out of range. */
bool lc_wait(lc_device *device);
/* For a command that ends by writing one value for the host: where it goes, and the wait for it. */
lc_operand lc_result_slot(lc_device *device, lc_dtype dtype);
bool lc_wait_for_result(lc_device *device, lc_scalar *result);
/* Reports what a wait would of the work that has ended, and waits only if there is something. */
bool lc_check_so_far(lc_device *device);
bool lc_wait_for_all(lc_context *context);
/* Refuses to read what only a graph that has not run would have written. */
bool lc_check_has_values(const struct lc_buffer *buffer);
bool lc_check_not_recording(lc_context *context, const char *action);

#endif
