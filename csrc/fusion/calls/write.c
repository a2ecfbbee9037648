#include "fusion/calls/write.h"

#include "fusion/calls/construct.h"
#include "fusion/calls/update.h"
#include "fusion/overwrite.h"
#include "fusion/snapshot.h"
#include "fusion/window.h"

static bool copy_of(lc_array *copy, const lc_array *array) {
  lc_call call = lc_cast_call(array, array->dtype);
  return lc_defer(&call, copy);
}

bool lc_perform_together(const lc_call *calls, const lc_array *outs, int count) {
  lc_expression *writes[LC_MAX_WRITES];
  lc_operand targets[LC_MAX_WRITES];
  lc_buffer *old[LC_MAX_WRITES];
  bool written[LC_MAX_WRITES];
  int made = 0, begun = 0;
  bool ok = true;
  for (int i = 0; ok && i < count; i++) ok = lc_protect_snapshots(outs[i].buffer);
  ok = ok && lc_make_room(calls->device, count);
  for (int i = 0; ok && i < count; i++) ok = lc_prepare_read(outs[i].buffer);
  for (int i = 0; ok && i < count; i++) {
    if (!(writes[i] = lc_begin_call(&calls[i]))) break;
    lc_set_operand(&targets[i], &outs[i], true);
    writes[made++]->target = &targets[i];
    ok = lc_add_inputs(writes[i], &calls[i]);
    lc_consume_inputs(writes[i]);
  }
  for (ok = ok && made == count; ok && begun < count; begun++)
    ok = lc_begin_overwrite(&outs[begun], &old[begun]);
  ok = lc_run_writes(writes, made, ok, written);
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
    ok = copy_of(&copies[count++], array);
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
         (size_t)lc_nbytes(out) == out->buffer->bytes && lc_is_contiguous(out) &&
         lc_may_write_later(out->buffer);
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
  lc_expression *expression = lc_begin_call(call);
  bool ok = expression && lc_add_inputs(expression, call);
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

static bool write_parts(const lc_call *call, const lc_array *out) {
  lc_input whole = *call->in;
  lc_array copy = {0}, outs[2], ins[2];
  lc_call calls[2];
  bool overlaps = whole.array && lc_may_overlap(whole.array, out),
       ok = !overlaps || copy_of(&copy, whole.array);
  if (overlaps) whole.array = &copy;
  for (int i = 0; ok && i < 2; i++) {
    outs[i] = lc_part(out, i);
    calls[i] = *call;
    calls[i].result = calls[i].operation.compute = outs[i].dtype;
    *calls[i].in = lc_part_of(whole, i, outs[i].dtype, &ins[i]);
  }
  ok = ok && (lc_size(&call->shape) == 0 || lc_perform_together(calls, outs, 2));
  lc_array_close(&copy);
  return ok;
}

bool lc_write(const lc_call *call, const lc_array *out) {
  if (!lc_protect_snapshots(out->buffer)) return false;
  if (lc_is_complex(out->dtype)) return write_parts(call, out);
  if (lc_size(&call->shape) == 0) return true;
  bool is_pending = out->buffer->expression || lc_is_used(out->buffer);
  if (is_pending && !lc_make_room(call->device, 2)) return false;
  return (is_pending && lc_update_deferred(call, out)) ||
         (may_write_later(call, out) ? write_whole : write_protected)(call, out);
}
