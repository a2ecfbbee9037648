#include "program/expression.h"

static void point_at(lc_version *version, lc_buffer *buffer) {
  version->buffer = lc_buffer_retain(buffer);
  buffer->version = version;
  buffer->holds++;
}

static void let_go(lc_buffer *buffer) {
  buffer->version = NULL;
  lc_buffer_unhold(buffer);
  lc_buffer_drop(buffer);
}

static lc_version *current_version(lc_buffer *buffer) {
  if (!buffer->version) {
    lc_context *context = buffer->device->context;
    lc_version *version = lc_take_spare(&context->error, &context->spare_versions, sizeof *version);
    if (!version) return NULL;
    version->references = 0;
    point_at(version, buffer);
  }
  buffer->version->references++;
  return buffer->version;
}

void lc_forget_expression(lc_buffer *buffer) {
  lc_context *context = buffer->device->context;
  lc_expression *expression = buffer->expression;
  buffer->expression = NULL;
  lc_list_remove(&expression->link);
  for (int i = 0; i < LC_MAX_ARITY; i++) {
    lc_version *version = expression->versions[i];
    if (!version || --version->references > 0) continue;
    let_go(version->buffer);
    lc_give_spare(&context->spare_versions, version);
  }
  lc_rows_drop(expression->call.rows);
  lc_give_spare(&context->spare_expressions, expression);
}

const lc_call *lc_current_call(lc_expression *expression) {
  for (int i = 0; i < LC_MAX_ARITY; i++)
    if (expression->versions[i]) expression->views[i].buffer = expression->versions[i]->buffer;
  return &expression->call;
}

bool lc_is_inlined(const lc_call *call, const lc_input *input) {
  const lc_array *array = input->array;
  if (!array || !array->buffer->expression || input->by_row) return false;
  const lc_call *source = &array->buffer->expression->call;
  return source->rows == call->rows && source->result == array->dtype &&
         lc_same_shape(&source->shape, &array->shape) && lc_is_contiguous(array);
}

bool lc_attach_expression(const lc_call *call, lc_cost cost, lc_buffer *result) {
  lc_context *context = call->device->context;
  lc_expression *expression =
      lc_take_spare(&context->error, &context->spare_expressions, sizeof *expression);
  if (!expression) return false;
  expression->call = *call;
  expression->result = result;
  expression->cost = cost;
  expression->pass = 0;
  for (int i = 0; i < LC_MAX_ARITY; i++) expression->versions[i] = NULL;
  lc_rows_retain(call->rows);
  lc_list_push(&context->deferred, &expression->link);
  result->expression = expression;

  for (int i = 0; i < call->arity; i++) {
    if (!call->in[i].array) continue;
    expression->views[i] = *call->in[i].array;
    expression->views[i].rows = NULL;
    expression->call.in[i].array = &expression->views[i];
    expression->versions[i] = current_version(expression->views[i].buffer);
    if (!expression->versions[i]) return false;
  }
  return true;
}

void lc_move_version(lc_buffer *buffer, lc_buffer *copy) {
  point_at(buffer->version, copy);
  let_go(buffer);
}
