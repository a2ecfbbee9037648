#include "device/queue.h"

#include <stdatomic.h>

#include "device/bytes_moved.h"
#include "device/error_site.h"
#include "device/profiler.h"
#include "device/send_receive.h"

bool lc_check_has_values(const lc_buffer *buffer) {
  lc_context *context = buffer->device->context;
  return !buffer->awaits_replay || context->recording ||
         lc_fail(&context->error,
                 "this array has no values until the graph that made it is called");
}

bool lc_enqueue(lc_device *device, lc_command *command) {
  const lc_hooks *hooks = device->context->hooks;
  for (int i = command->count - 1; i >= 0; i--) {
    lc_buffer *buffer = command->operands[i].buffer;
    if (buffer && !command->operands[i].written && !lc_check_has_values(buffer)) return false;
    if (!buffer || !(buffer->expression || lc_is_used(buffer) || buffer->snapshots)) continue;
    if (!(command->operands[i].written ? hooks->prepare_write : hooks->prepare_read)(buffer))
      return false;
  }
  return lc_enqueue_prepared(device, command);
}

/* A deferred result is still required, and will be computed again, but not just for a check at
   exit. */
static void abandon(lc_device *device, const lc_command *command) {
  device->unchecked = false;
  for (const lc_operand *each = command->operands; each < command->operands + command->count;
       each++)
    if (each->written && each->buffer && !each->buffer->expression)
      lc_buffer_invalidate(each->buffer);
}

bool lc_enqueue_prepared(lc_device *device, lc_command *command) {
  const lc_backend *backend = device->backend;
  for (int i = 0; i < command->count; i++) {
    lc_operand *operand = &command->operands[i];
    if (!operand->buffer) continue;
    if (operand->buffer->awaits_message && !lc_post_messages(device)) return false;
    operand->data = lc_buffer_address(operand->buffer, operand->offset);
    if (operand->written && !device->context->recording) operand->buffer->awaits_replay = false;
    command->urgent |= lc_is_exposed(operand->buffer);
  }
  lc_context *context = device->context;
  command->recorded = context->recording != NULL;
  if (command->kind != LC_PROGRAM && backend->scratch_bytes &&
      !backend->scratch_bytes(device->self, command, &command->scratch_bytes))
    return false;
  if (command->recorded) return context->hooks->record(context->recording, device, command);
  lc_buffer *scratch = NULL;
  if (command->scratch_bytes > 0) {
    scratch = lc_buffer_allocated(device, LC_DEVICE_MEMORY, command->scratch_bytes);
    if (!scratch) return false;
    command->scratch = lc_buffer_address(scratch, 0);
  }
  bool ok = context->profiler ? lc_submit_profiled(device, command)
                              : backend->submit(device->self, command);
  if (!ok && context->error.interrupted) abandon(device, command);
  device->env.bytes += lc_traffic(command);
  lc_buffer_drop(scratch);
  return ok;
}

bool lc_would_lag(lc_device *device, lc_command *command) {
  int64_t least = device->env.large_program;
  if (least == 0 || command->kind != LC_PROGRAM || lc_size(&command->shape) < least ||
      device->context->recording || device->context->mode != LC_AUTOMATIC)
    return false;
  for (lc_operand *each = command->operands; each < command->operands + command->count; each++)
    if (each->buffer) each->data = lc_buffer_address(each->buffer, each->offset);
  return device->backend->lags(device->self, command);
}

bool lc_check_not_recording(lc_context *context, const char *action) {
  return !context->recording ||
         lc_fail(&context->error, "cannot %s while recording a graph", action);
}

bool lc_start_work(lc_device *device) {
  return device->context->hooks->perform_pending(device) && lc_post_messages(device);
}

bool lc_check_so_far(lc_device *device) {
  device->env.waits++;
  return device->backend->wait(device->self, LC_NOTHING) &&
         (device->staging->fault.error_site == 0 || lc_wait(device));
}

bool lc_wait(lc_device *device) {
  if (!lc_check_not_recording(device->context, "wait") || !lc_start_work(device)) return false;
  lc_read_times(device);
  if (!device->backend->wait(device->self, LC_EVERYTHING)) return false;
  device->env.waits++;
  device->staged = 0;
  return lc_check_no_fault(device);
}

/* A result that happens to look like this only takes a whole wait. */
#define UNWRITTEN 0xa5c3e1f0b4d29687

lc_operand lc_result_slot(lc_device *device, lc_dtype dtype) {
  device->staging->result.u = UNWRITTEN;
  return (lc_operand){.data = (char *)&device->staging->result, .dtype = dtype, .written = true};
}

/* Only a whole wait is sure to show the host what was written to pinned arrays, or a bad index. */
bool lc_wait_for_result(lc_device *device, lc_scalar *result) {
  const lc_backend *backend = device->backend;
  if (!lc_start_work(device)) return false;
  lc_read_times(device);
  bool seen = backend->watch && !device->unchecked && !device->has_exported_pinned &&
              device->pools[LC_PINNED_MEMORY].used == 0 &&
              backend->watch(device->self, &device->staging->result.u, UNWRITTEN);
  atomic_thread_fence(memory_order_acquire);
  if (!seen && !lc_wait(device)) return false;
  device->env.waits += seen;
  *result = device->staging->result;
  return true;
}

bool lc_wait_for_all(lc_context *context) {
  if (!lc_check_not_recording(context, "wait")) return false;
  for (lc_device *device = context->devices; device; device = device->next)
    if (!lc_wait(device)) return false;
  return true;
}
