/* Sending work to a device, waiting for it, and moving bytes to and from the host. */
#ifndef LC_QUEUE_H
#define LC_QUEUE_H

#include "core/array.h"

/* queue.c */
lc_operand lc_read(const lc_array *array);
lc_operand lc_written(const lc_array *array);
/* Brings deferred operations up to date with the command's operands, then dispatches it. */
bool lc_submit(lc_device *device, lc_command *command);
/* Finds addresses and scratch, and gives the command to the back end or the graph being recorded.
 */
bool lc_dispatch(lc_device *device, lc_command *command);
/* Also reports an index that was found out of range. */
bool lc_wait(lc_device *device);
bool lc_wait_for_all(lc_context *context);
bool lc_check_not_recording(lc_context *context, const char *action);

/* transfer.c. Arrays are contiguous, places count bytes, and a piece is at most LC_PIECE long. */
#define LC_PIECE ((int64_t)LC_STAGING_HALF / 2)
/* Staging memory, which the caller fills and uploads before doing anything else. */
void *lc_stage(lc_device *device, int64_t bytes);
bool lc_upload(const lc_array *array, int64_t at, void *staged, int64_t bytes);
/* Waits. The result lasts until the device's next transfer. */
const void *lc_download(const lc_array *array, int64_t at, int64_t bytes);
/* These take any length. */
bool lc_write_bytes(const lc_array *array, const void *bytes);
bool lc_read_bytes(const lc_array *array, void *bytes);
/* A contiguous copy on any device. Leaves `rows` to the caller. */
bool lc_send(lc_array *copy, const lc_array *array, lc_device *device);
/* The first element, as a Lua value. */
bool lc_read_value(const lc_array *array, lc_value *value);

#endif
