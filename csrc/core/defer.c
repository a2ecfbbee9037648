#include "core/defer.h"

#include "core/fuse.h"
#include "core/queue.h"

static void point_at(lc_reading *reading, lc_buffer *buffer) {
  reading->buffer = lc_buffer_retain(buffer);
  buffer->reading = reading;
  buffer->holds++;
}

static void let_go(lc_buffer *buffer) {
  buffer->reading = NULL;
  lc_buffer_unhold(buffer);
  lc_buffer_drop(buffer);
}

static lc_reading *start_reading(lc_buffer *buffer) {
  if (!buffer->reading) {
    lc_context *context = buffer->device->context;
    lc_reading *reading = lc_take_spare(&context->error, &context->spare_readings, sizeof *reading);
    if (!reading) return NULL;
    reading->references = 0;
    point_at(reading, buffer);
  }
  buffer->reading->references++;
  return buffer->reading;
}

void lc_forget_expression(lc_buffer *buffer) {
  lc_context *context = buffer->device->context;
  lc_expression *expression = buffer->expression;
  buffer->expression = NULL;
  lc_list_remove(&expression->link);
  for (int i = 0; i < LC_MAX_ARITY; i++) {
    lc_reading *reading = expression->readings[i];
    if (!reading || --reading->references > 0) continue;
    let_go(reading->buffer);
    lc_give_spare(&context->spare_readings, reading);
  }
  lc_rows_drop(expression->call.rows);
  lc_give_spare(&context->spare_expressions, expression);
}

const lc_call *lc_current_call(lc_expression *expression) {
  for (int i = 0; i < LC_MAX_ARITY; i++)
    if (expression->readings[i]) expression->views[i].buffer = expression->readings[i]->buffer;
  return &expression->call;
}

bool lc_is_inlined(const lc_call *call, const lc_input *input) {
  const lc_array *array = input->array;
  if (!array || !array->buffer->expression || input->by_row) return false;
  const lc_call *source = &array->buffer->expression->call;
  return source->rows == call->rows && source->result == array->dtype &&
         lc_same_shape(&source->shape, &array->shape) && lc_is_contiguous(array);
}

static bool attach(const lc_call *call, lc_cost cost, lc_buffer *result) {
  lc_context *context = call->device->context;
  lc_expression *expression =
      lc_take_spare(&context->error, &context->spare_expressions, sizeof *expression);
  if (!expression) return false;
  expression->call = *call;
  expression->result = result;
  expression->cost = cost;
  expression->pass = 0;
  for (int i = 0; i < LC_MAX_ARITY; i++) expression->readings[i] = NULL;
  lc_rows_retain(call->rows);
  lc_list_push(&context->deferred, &expression->link);
  result->expression = expression;

  for (int i = 0; i < call->arity; i++) {
    if (!call->in[i].array) continue;
    expression->views[i] = *call->in[i].array;
    expression->views[i].rows = NULL;
    expression->call.in[i].array = &expression->views[i];
    expression->readings[i] = start_reading(expression->views[i].buffer);
    if (!expression->readings[i]) return false;
  }
  return true;
}

bool lc_defer(const lc_call *call, lc_array *result) {
  lc_device *device = call->device;
  if (!device->backend->can_fuse || !device->backend->can_fuse(device->self))
    return lc_perform(call, result);
  if (!lc_array_declare(result, device, LC_DEVICE_MEMORY, call->result, call->shape)) return false;
  result->rows = lc_rows_retain(call->rows);
  if (result->buffer->bytes == 0) return lc_buffer_allocate(result->buffer);
  lc_cost cost;
  return lc_fit_one_kernel(call, &cost) && attach(call, cost, result->buffer);
}

bool lc_prepare_read(lc_buffer *buffer) { return !buffer->expression || lc_evaluate(&buffer, 1); }

bool lc_prepare_write(lc_buffer *buffer) {
  if (!lc_prepare_read(buffer)) return false;
  if (!buffer->reading) return true;
  lc_buffer *copy = lc_buffer_allocated(buffer->device, LC_DEVICE_MEMORY, buffer->bytes);
  if (!copy) return false;
  lc_operand operands[] = {{.buffer = copy, .written = true}, {.buffer = buffer}};
  lc_command command = {LC_TRANSFER, 2, operands, .shape = lc_vector((int64_t)buffer->bytes)};
  bool ok = lc_dispatch(buffer->device, &command);
  if (ok) {
    point_at(buffer->reading, copy);
    let_go(buffer);
  }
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
