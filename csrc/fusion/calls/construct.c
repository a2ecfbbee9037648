#include "fusion/calls/construct.h"

#include "device/queue.h"
#include "fusion/cost_model.h"
#include "fusion/evaluate.h"
#include "fusion/recompute.h"

bool lc_prepare_input(const lc_array *array) {
  lc_expression *source = array ? array->buffer->expression : NULL;
  if (!array || (source && (source->place >= 0 || lc_recall_copy(source)))) return true;
  return lc_check_has_values(array->buffer) && lc_prepare_read(array->buffer);
}

static bool may_defer(const lc_expression *expression) {
  const lc_context *context = expression->device->context;
  for (int k = 0; k < expression->arity; k++) {
    const lc_buffer *buffer = expression->in[k].operand.buffer;
    if (buffer && lc_is_exposed(buffer)) return false;
  }
  return context->mode != LC_EAGER || context->fusing;
}

bool lc_run_writes(lc_expression **writes, int count, bool ok, bool *written) {
  if (count == 0) return ok;
  lc_device *device = writes[0]->device;
  /* As a window of its own, a write has its plan kept. */
  bool with_window = ok && (count > 1 || device->pending->count == 0 || lc_reads_window(writes[0]));
  for (int i = 0; i < count; i++) {
    writes[i]->pins++;
    if (with_window) lc_join_window(writes[i]);
  }
  if (with_window) lc_perform_pending(device);
  else if (ok) lc_evaluate(&(lc_expression *){writes[0]}, 1);
  for (int i = 0; i < count; i++) {
    ok &= written[i] = writes[i]->forgotten;
    if (!written[i]) lc_forget(writes[i]);
    lc_unpin(writes[i]);
  }
  if (!ok) lc_tidy_window(device);
  return ok;
}

bool lc_finish_expression(lc_expression *expression, const lc_array *out, bool ok) {
  lc_buffer *result = out->buffer;
  bool later = expression->transient || may_defer(expression);
  expression->scattered &= !expression->transient;
  expression->transient |=
      later && expression->device->context->fusing && lc_may_be_transient(expression);
  ok = ok && (expression->transient || lc_buffer_allocate(result));
  if (!ok || !later) {
    lc_operand target = lc_as_target(out);
    expression->target = &target;
    return lc_run_writes(&expression, 1, ok, &(bool){false});
  }
  expression->result = result;
  expression->kept = lc_is_reduction(expression);
  result->expression = expression;
  lc_join_window(expression);
  return true;
}

lc_expression *lc_begin_call(const lc_call *call) {
  for (int i = 0; i < call->arity; i++)
    if (!lc_prepare_input(call->in[i].array)) return NULL;
  lc_expression *expression = lc_expression_new(call->device, LC_APPLY, call->result, &call->shape);
  if (!expression) return NULL;
  expression->operation = call->operation;
  expression->transient = call->is_terms;
  expression->signature = (uint64_t)call->operation.op << 8 | call->operation.compute;
  for (int i = 0; i < call->arity; i++)
    if (call->in[i].by_row) lc_go_by_rows(expression, call->rows);
  return expression;
}

static bool keep_scans(lc_expression *value) {
  if (!value->scan_axes) return true;
  for (const lc_use *use = value->in; use < value->in + value->arity; use++)
    if (lc_is_inlined(use) && !keep_scans(lc_source_of(use))) return false;
  if (value->opcode == LC_SCAN && !lc_keep(value)) return false;
  value->scan_axes = 0;
  return true;
}

/* A program goes along one kind of line. Scans that it cannot take need memory, which they may not
   get once the script has let go of them. */
static bool take_scans(lc_expression *reader, lc_expression *source) {
  unsigned own = reader->axes ? reader->axes : reader->scan_axes;
  if (reader->opcode == LC_SCATTER || reader->traversal == LC_ALONG_ROWS ||
      (own && own != source->scan_axes))
    return keep_scans(source);
  if (reader->opcode != LC_FOLD) reader->scan_axes = source->scan_axes;
  return true;
}

bool lc_add_input(lc_expression *reader, const lc_array *array) {
  const lc_use *use = &reader->in[reader->arity];
  lc_add_use(reader, array);
  lc_expression *source = lc_source_of(use);
  if (source && source->scan_axes && lc_is_inlined(use) && !take_scans(reader, source))
    return false;
  return !source || lc_plan_use(use, source);
}

bool lc_add_inputs(lc_expression *expression, const lc_call *call) {
  for (int i = 0; i < call->arity; i++) {
    lc_input_operand(&expression->in[i].operand, &call->in[i], &call->shape);
    if (!lc_add_input(expression, call->in[i].array)) return false;
  }
  return true;
}

lc_input lc_part_of(lc_input whole, int which, lc_dtype dtype, lc_array *room) {
  if (which == 1 && !(whole.array && lc_is_complex(whole.array->dtype)))
    return lc_of_value((lc_value){dtype});
  if (whole.array) *room = lc_part(whole.array, which), whole.array = room;
  return whole;
}

static bool declare_result(lc_array *out, const lc_call *call, lc_shape shape) {
  if (!lc_array_declare(out, call->device, LC_DEVICE_MEMORY, call->result, shape)) return false;
  out->rows = lc_rows_retain(call->rows);
  for (int i = 0; i < call->arity && !out->per_row_of; i++)
    if (call->in[i].array) out->per_row_of = call->in[i].array->per_row_of;
  return true;
}

static bool defer_call(const lc_call *call, lc_opcode opcode, const lc_array *out) {
  if (out->buffer->bytes == 0) return lc_buffer_allocate(out->buffer);
  lc_expression *expression =
      lc_make_room_for(call->device, call->in, call->arity) ? lc_begin_call(call) : NULL;
  if (!expression) return false;
  expression->opcode = opcode;
  expression->dtype = lc_part_dtype(call->result);
  return lc_finish_expression(expression, out, lc_add_inputs(expression, call));
}

bool lc_interleave(const lc_call *call, lc_array *out) {
  return declare_result(out, call, call->shape) && defer_call(call, LC_STORE, out);
}

bool lc_defer_stack(lc_array *out, const lc_input *parts, int count, bool is_planar,
                    lc_dtype dtype) {
  const lc_shape *each = &parts->array->shape;
  lc_device *device = lc_device_of(parts->array);
  lc_shape shape = {each->ndim + 1};
  memcpy(shape.dim + is_planar, each->dim, (size_t)each->ndim * sizeof *each->dim);
  shape.dim[is_planar ? 0 : each->ndim] = count;
  if (!lc_array_declare(out, device, LC_DEVICE_MEMORY, dtype, shape)) return false;
  if (out->buffer->bytes == 0) return lc_buffer_allocate(out->buffer);
  bool ok = lc_make_room_for(device, parts, count);
  for (int i = 0; ok && i < count; i++) ok = lc_prepare_input(parts[i].array);
  lc_expression *stack = ok ? lc_expression_new(device, LC_STORE, dtype, each) : NULL;
  if (!stack) return false;
  stack->is_planar = is_planar;
  for (int i = 0; ok && i < count; i++) {
    lc_input_operand(&stack->in[i].operand, &parts[i], each);
    ok = lc_add_input(stack, parts[i].array);
  }
  return lc_finish_expression(stack, out, ok);
}

static bool copy_parts(const lc_call *call, lc_array *out) {
  lc_array parts[2];
  lc_call both = *call;
  both.arity = 2;
  for (int i = 0; i < 2; i++)
    both.in[i] = lc_part_of(*call->in, i, lc_part_dtype(call->result), &parts[i]);
  return lc_interleave(&both, out);
}

bool lc_defer(const lc_call *call, lc_array *out) {
  if (lc_is_complex(call->result)) return copy_parts(call, out);
  return declare_result(out, call, call->shape) && defer_call(call, LC_APPLY, out);
}

bool lc_make_intermediate(lc_array *out, const lc_call *call) {
  lc_context *context = call->device->context;
  bool fusing = context->fusing;
  context->fusing = true;
  bool ok = lc_defer(call, out);
  context->fusing = fusing;
  return ok;
}

void lc_let_go(lc_array *intermediate, bool is_read) {
  lc_expression *value = intermediate->buffer ? intermediate->buffer->expression : NULL;
  if (is_read && value) value->transient = value->device->context->fusing;
  lc_array_close(intermediate);
}
