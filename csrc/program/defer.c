#include "program/defer.h"

#include "device/queue.h"

bool lc_may_defer(const lc_call *call) {
  const lc_device *device = call->device;
  for (int i = 0; i < call->arity; i++)
    if (call->in[i].array && lc_is_exposed(call->in[i].array->buffer)) return false;
  return device->backend->can_fuse && device->backend->can_fuse(device->self);
}

bool lc_defer(const lc_call *call, lc_array *result) {
  lc_device *device = call->device;
  if (!lc_array_declare(result, device, LC_DEVICE_MEMORY, call->result, call->shape)) return false;
  result->rows = lc_rows_retain(call->rows);
  if (result->buffer->bytes == 0) return lc_buffer_allocate(result->buffer);
  lc_cost cost;
  return lc_fit_one_kernel(call, &cost) && lc_attach_expression(call, cost, result->buffer);
}

bool lc_prepare_write(lc_buffer *buffer) {
  if (!lc_prepare_read(buffer)) return false;
  if (!buffer->version) return true;
  lc_buffer *copy = lc_buffer_allocated(buffer->device, LC_DEVICE_MEMORY, buffer->bytes);
  if (!copy) return false;
  lc_operand operands[] = {{.buffer = copy, .written = true}, {.buffer = buffer}};
  lc_command command = {LC_TRANSFER, 2, operands, .shape = lc_vector((int64_t)buffer->bytes)};
  bool ok = lc_enqueue_prepared(buffer->device, &command);
  if (ok) lc_move_version(buffer, copy);
  lc_buffer_drop(copy);
  return ok;
}

/* Newest first: evaluating one releases the older ones that only it was using. */
bool lc_evaluate_all(lc_context *context) {
  while (!lc_list_empty(&context->deferred))
    if (!lc_prepare_read(LC_MEMBER(lc_expression, link, context->deferred.next)->result))
      return false;
  return true;
}
