#include "fusion/defer.h"

#include <stdlib.h>

#include "device/error_site.h"
#include "device/queue.h"
#include "fusion/evaluate.h"
#include "fusion/overwrite.h"
#include "fusion/window.h"

/* An unstored value that is wanted a second time is stored. */
static bool prepare_input(const lc_array *array) {
  const lc_expression *source = array ? array->buffer->expression : NULL;
  if (!array || (source && source->place >= 0)) return true;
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

static bool reads_window(const lc_expression *expression) {
  for (int k = 0; k < expression->arity; k++) {
    const lc_expression *source = lc_source_of(&expression->in[k]);
    if (source && source->place >= 0) return true;
  }
  return false;
}

/* Runs expressions that have a target, unless `ok` is false, and is done with them either way. Sets
   `written` for each. Other work that fails meanwhile is not their failure: it stays pending. */
static bool run_writes(lc_expression **writes, int count, bool ok, bool *written) {
  if (count == 0) return ok;
  lc_device *device = writes[0]->device;
  bool with_window = ok && (count > 1 || reads_window(writes[0]));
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

/* Gives an expression its result, which is new. `ok` says whether making it has gone well. */
static bool finish(lc_expression *expression, const lc_array *out, bool ok) {
  lc_buffer *result = out->buffer;
  bool later = may_defer(expression);
  expression->transient =
      later && expression->device->context->fusing && expression->opcode != LC_FOLD;
  ok = ok && (expression->transient || lc_buffer_allocate(result));
  if (!ok || !later) {
    lc_operand target = lc_as_target(out);
    expression->target = &target;
    return run_writes(&expression, 1, ok, &(bool){false});
  }
  expression->result = result;
  expression->kept = expression->opcode == LC_FOLD;
  result->expression = expression;
  lc_join_window(expression);
  return true;
}

static lc_expression *begin_call(const lc_call *call) {
  for (int i = 0; i < call->arity; i++)
    if (!prepare_input(call->in[i].array)) return NULL;
  lc_expression *expression = lc_expression_new(call->device, LC_APPLY, call->result, &call->shape);
  if (!expression) return NULL;
  expression->operation = call->operation;
  expression->signature = (uint64_t)call->operation.op << 8 | call->operation.compute;
  for (int i = 0; i < call->arity; i++)
    if (call->in[i].by_row) lc_go_by_rows(expression, call->rows);
  return expression;
}

static bool add_inputs(lc_expression *expression, const lc_call *call) {
  for (int i = 0; i < call->arity; i++) {
    lc_input_operand(&expression->in[i].operand, &call->in[i], &call->shape);
    if (!lc_add_use(expression, call->in[i].array)) return false;
  }
  return true;
}

bool lc_perform_together(const lc_call *calls, const lc_array *outs, int count) {
  lc_expression *writes[LC_MAX_WRITES];
  lc_operand targets[LC_MAX_WRITES];
  lc_buffer *old[LC_MAX_WRITES];
  bool written[LC_MAX_WRITES];
  int made = 0, begun = 0;
  bool ok = lc_make_room(calls->device, count);
  for (int i = 0; ok && i < count; i++) ok = lc_prepare_read(outs[i].buffer);
  for (int i = 0; ok && i < count; i++) {
    if (!(writes[i] = begin_call(&calls[i]))) break;
    lc_set_operand(&targets[i], &outs[i], true);
    writes[made++]->target = &targets[i];
    ok = add_inputs(writes[i], &calls[i]);
    lc_consume_inputs(writes[i]);
  }
  for (ok = ok && made == count; ok && begun < count; begun++)
    ok = lc_begin_overwrite(&outs[begun], &old[begun]);
  ok = run_writes(writes, made, ok, written);
  while (begun-- > 0) lc_end_overwrite(outs[begun].buffer, old[begun], written[begun]);
  return ok;
}

/* Each input that writing `out` could change before it has been read becomes a deferred copy, which
   is then looked after like any other reader. */
static bool write_protected(const lc_call *given, const lc_array *out) {
  lc_call call = *given;
  lc_array copies[LC_MAX_ARITY];
  int count = 0;
  bool ok = true;
  for (int i = 0; ok && i < call.arity; i++) {
    const lc_array *array = call.in[i].array;
    if (!array || !lc_may_overlap(array, out) ||
        (lc_same_elements(array, out) && !call.in[i].by_row))
      continue;
    copies[count] = (lc_array){0};
    call.in[i].array = &copies[count];
    ok = lc_astype(&copies[count++], array, array->dtype);
  }
  ok = ok && lc_perform_together(&call, out, 1);
  while (count > 0) lc_array_close(&copies[--count]);
  return ok;
}

/* It has something to merge with, and needs no cast of its own. */
static bool may_write_later(const lc_call *call, const lc_array *out) {
  const lc_context *context = call->device->context;
  bool reads_deferred = false;
  for (int i = 0; i < call->arity; i++) {
    const lc_buffer *buffer = call->in[i].array ? call->in[i].array->buffer : NULL;
    if (buffer && lc_is_exposed(buffer)) return false;
    reads_deferred |=
        buffer && buffer != out->buffer && buffer->expression && buffer->expression->place >= 0;
  }
  return reads_deferred && !context->fusing && call->result == out->dtype &&
         lc_may_write_later(out);
}

/* The buffer then has an expression, as a new one would. Its readers, the write's own inputs among
   them, need the old block, so this is done only where they would get that anyway. An array has one
   deferred write at a time, which bounds the memory, and cuts a loop between its steps. */
static bool write_whole(const lc_call *call, const lc_array *out) {
  lc_buffer *buffer = out->buffer, *old = NULL;
  if (!lc_make_room(call->device, 1) ||
      (buffer->expression && buffer->expression->overwrites && !lc_perform_writes(call->device)))
    return false;
  bool is_read = lc_is_used(buffer);
  for (int i = 0; i < call->arity; i++)
    is_read |= call->in[i].array && call->in[i].array->buffer == buffer;
  if (buffer->expression || (is_read && !(old = lc_room_for_readers(out))))
    return write_protected(call, out);
  lc_expression *expression = begin_call(call);
  bool ok = expression && add_inputs(expression, call);
  if (ok) {
    if (old) lc_move_readers(buffer, old);
    expression->result = buffer;
    expression->kept = expression->overwrites = true;
    buffer->expression = expression;
    lc_join_window(expression);
  } else if (expression) {
    lc_forget(expression);
  }
  lc_buffer_drop(old);
  return ok;
}

/* A complex array is only ever copied here, and that part by part. */
static lc_input part_of(lc_input whole, int which, lc_dtype dtype, lc_array *room) {
  if (which == 1 && !(whole.array && lc_is_complex(whole.array->dtype)))
    return lc_of_value((lc_value){dtype});
  if (whole.array) *room = lc_part(whole.array, which), whole.array = room;
  return whole;
}

static bool write_parts(const lc_call *call, const lc_array *out) {
  lc_input whole = *call->in;
  lc_array copy = {0}, outs[2], ins[2];
  lc_call calls[2];
  bool overlaps = whole.array && lc_may_overlap(whole.array, out),
       ok = !overlaps || lc_astype(&copy, whole.array, whole.array->dtype);
  if (overlaps) whole.array = &copy;
  for (int i = 0; ok && i < 2; i++) {
    outs[i] = lc_part(out, i);
    calls[i] = *call;
    calls[i].result = calls[i].operation.compute = outs[i].dtype;
    *calls[i].in = part_of(whole, i, outs[i].dtype, &ins[i]);
  }
  ok = ok && (lc_size(&call->shape) == 0 || lc_perform_together(calls, outs, 2));
  lc_array_close(&copy);
  return ok;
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
  lc_expression *expression = lc_make_room(call->device, 1) ? begin_call(call) : NULL;
  if (!expression) return false;
  expression->opcode = opcode;
  expression->dtype = lc_part_dtype(call->result);
  return finish(expression, out, add_inputs(expression, call));
}

bool lc_interleave(const lc_call *call, lc_array *out) {
  lc_shape shape = call->shape;
  if (!lc_is_complex(call->result)) shape.dim[shape.ndim++] = call->arity;
  return declare_result(out, call, shape) && defer_call(call, LC_STORE, out);
}

static bool copy_parts(const lc_call *call, lc_array *out) {
  lc_array parts[2];
  lc_call both = *call;
  both.arity = 2;
  for (int i = 0; i < 2; i++)
    both.in[i] = part_of(*call->in, i, lc_part_dtype(call->result), &parts[i]);
  return lc_interleave(&both, out);
}

bool lc_perform(const lc_call *call, lc_array *out) {
  if (out->buffer && lc_is_complex(out->dtype)) return write_parts(call, out);
  if (out->buffer)
    return lc_size(&call->shape) == 0 ||
           (may_write_later(call, out) ? write_whole : write_protected)(call, out);
  if (lc_is_complex(call->result)) return copy_parts(call, out);
  return declare_result(out, call, call->shape) && defer_call(call, LC_APPLY, out);
}

static void set_index(lc_expression *reader, lc_operand *operand, const lc_index *index) {
  operand->offset = index->offset * lc_width(operand->dtype);
  memcpy(operand->stride, index->stride, sizeof operand->stride);
  for (int i = 0; i < index->count; i++) {
    operand->breakpoints |= 1 << reader->breakpoint_count;
    reader->breakpoints[reader->breakpoint_count++] = index->breakpoints[i];
  }
}

bool lc_perform_at(const lc_call *call, const lc_index *indices, lc_array *out) {
  lc_expression *expression =
      lc_array_declare(out, call->device, LC_DEVICE_MEMORY, call->result, call->shape) &&
              lc_make_room(call->device, 1)
          ? begin_call(call)
          : NULL;
  if (!expression) return false;
  bool ok = true;
  for (int i = 0; ok && i < call->arity; i++) {
    const lc_array *array = call->in[i].array;
    lc_operand *operand = &expression->in[i].operand;
    *operand = array ? lc_as_source(array)
                     : (lc_operand){.dtype = call->in[i].value.dtype, .access = LC_OWN_INDEX};
    set_index(expression, operand, &indices[i]);
    ok = lc_add_use(expression, array);
  }
  return finish(expression, out, ok);
}

bool lc_perform_on_values(lc_device *host, const lc_call *call, lc_value *result) {
  lc_operation operation = call->operation;
  uint8_t dtype = (uint8_t)call->result;
  lc_scalar constants[LC_MAX_ARITY];
  lc_step steps[] = {{operation.exact ? LC_COMPARE : LC_APPLY, (uint8_t)operation.op,
                      (uint8_t)operation.compute, dtype},
                     {LC_STORE, .dtype = dtype, .from = {dtype}}};
  for (int i = 0; i < call->arity; i++) {
    constants[i] = call->in[i].value.as;
    steps->in[i] = (uint8_t)(LC_FIRST_CONSTANT + i);
    steps->from[i] = (uint8_t)call->in[i].value.dtype;
  }
  *result = (lc_value){call->result, {0}};
  lc_operand out = {.data = (char *)&result->as, .dtype = call->result, .written = true};
  lc_command command = {LC_PROGRAM,
                        1,
                        &out,
                        lc_vector(1),
                        .of_lua_values = true,
                        .as.program = {.length = 2,
                                       .constant_count = call->arity,
                                       .slots = 2,
                                       .sweeps = 1,
                                       .steps = steps,
                                       .constants = constants}};
  /* The host runs a command at once. No graph should keep this one, and it is no pass over
     memory. */
  int64_t launches = host->env.launches;
  bool ok = host->backend->submit(host->self, &command);
  host->env.launches = launches;
  return ok;
}

bool lc_astype(lc_array *out, const lc_array *array, lc_dtype dtype) {
  lc_call call = lc_cast_call(array, dtype);
  return lc_perform(&call, out);
}

bool lc_contiguous(lc_array *out, const lc_array *array, lc_dtype dtype) {
  if (array->dtype != dtype || !lc_is_contiguous(array)) return lc_astype(out, array, dtype);
  lc_array_share(out, array);
  lc_set_row_major(out, array->shape);
  return true;
}

bool lc_perform_gather(lc_array *out, const lc_shape *shape, const lc_array *table,
                       const lc_array *indices) {
  lc_device *device = lc_device_of(table);
  if (!lc_array_declare(out, device, LC_DEVICE_MEMORY, table->dtype, *shape) ||
      !lc_make_room(device, 1) || !prepare_input(table) || !prepare_input(indices))
    return false;
  out->rows = lc_rows_retain(indices->rows);
  lc_expression *gather = lc_expression_new(device, LC_GATHER, table->dtype, shape);
  if (!gather) return false;
  gather->signature = (uint64_t)LC_OP_COUNT << 8 | table->dtype;
  gather->detail.gather.check = lc_index_check_for(device, table->shape.dim[0]);
  gather->detail.gather.pitch = table->stride[0];
  lc_operand *picks = &gather->in[0].operand, *entry = &gather->in[1].operand;
  lc_set_operand(picks, indices, false);
  lc_set_operand(entry, table, false);
  for (int d = 0, own = 1 - indices->shape.ndim; d < shape->ndim; d++, own++) {
    if (own >= 1) picks->stride[d] = 0;
    entry->stride[d] = own >= 1 ? table->stride[own] : 0;
  }
  return finish(gather, out, lc_add_use(gather, indices) && lc_add_use(gather, table));
}

/* Scratch memory is had now, so that running out of it is this call's error. */
static bool add_scratch(lc_expression *fold) {
  lc_device *device = fold->device;
  lc_shape three = lc_lines_along(&fold->shape, fold->axes);
  size_t bytes =
      device->backend->fold_scratch ? device->backend->fold_scratch(fold->traversal, &three) : 0;
  if (bytes == 0) return true;
  device->pending->holds_dead = true;
  return (fold->scratch = lc_buffer_allocated(device, LC_DEVICE_MEMORY, bytes)) != NULL;
}

/* Exactly one of `out` and `target` is given. */
static bool fold_array(const lc_array *out, const lc_operand *target, const lc_folding *folding,
                       const lc_array *array) {
  lc_device *device = lc_device_of(array);
  const lc_shape *shape = &array->shape;
  lc_expression *fold = lc_make_room(device, 1) && prepare_input(array)
                            ? lc_expression_new(device, LC_FOLD, folding->fold.to, shape)
                            : NULL;
  if (!fold) return false;
  fold->detail.fold = folding->fold;
  fold->traversal = folding->traversal;
  fold->axes = folding->axes;
  fold->target = target;
  fold->signature = lc_mix(folding->fold.flip + folding->fold.mean,
                           (uint64_t)folding->fold.kind << 8 | folding->axes);
  int64_t length = folding->axes << 1 == 1u << shape->ndim ? shape->dim[shape->ndim - 1] : 0;
  if (folding->traversal == LC_ALONG_ROWS) lc_go_by_rows(fold, array->rows);
  else if (length > 1 && length <= device->env.longest_line) fold->line_length = length;
  lc_input_operand(&fold->in[0].operand, &(lc_input){.array = array}, shape);
  bool ok = lc_add_use(fold, array) && add_scratch(fold);
  return out ? finish(fold, out, ok) : run_writes(&fold, 1, ok, &(bool){false});
}

/* A copy goes by patches, so it gets through a transposed array much faster than a fold would. */
static bool fold_in_order(const lc_array *out, const lc_operand *target, const lc_folding *folding,
                          const lc_array *array) {
  int last = array->shape.ndim - 1;
  if (last < 1 || array->shape.dim[last] == 1 || llabs(array->stride[last]) <= 2)
    return fold_array(out, target, folding, array);
  lc_array copy = {0};
  bool ok = lc_astype(&copy, array, array->dtype) && fold_array(out, target, folding, &copy);
  lc_array_close(&copy);
  return ok;
}

bool lc_perform_fold(const lc_array *out, bool is_new, const lc_folding *folding,
                     const lc_array *array) {
  if (is_new) return fold_in_order(out, NULL, folding, array);
  lc_operand target = lc_as_target(out);
  return lc_prepare_write_to(out) && fold_in_order(NULL, &target, folding, array);
}

bool lc_fold_to_value(lc_fold fold, const lc_array *array, lc_value *value) {
  lc_device *device = lc_device_of(array);
  lc_folding all = {fold, LC_ALONG_LINES, (1u << array->shape.ndim) - 1};
  /* A narrow result would too often look as if it had not been written. */
  lc_value result = {all.fold.to = fold.to == LC_FLOAT32 ? fold.to : lc_wide_dtype(fold.to)};
  lc_operand slot = lc_result_slot(device, result.dtype);
  if (!lc_check_not_recording(device->context, "wait") ||
      !fold_in_order(NULL, &slot, &all, array) || !lc_wait_for_result(device, &result.as))
    return false;
  *value = lc_cast_value(result, lc_lua_dtype(fold.to));
  return true;
}
