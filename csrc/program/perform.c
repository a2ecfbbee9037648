#include "program/perform.h"

#include "array/operand.h"
#include "device/queue.h"
#include "program/defer.h"

static bool run(const lc_call *call, const lc_array *out) {
  lc_operand operands[1 + LC_MAX_ARITY];
  lc_set_operand(&operands[0], out, true);
  for (int i = 0; i < call->arity; i++) {
    if (lc_is_inlined(call, &call->in[i]))
      return lc_prepare_write(out->buffer) && lc_fuse_into(call, out);
    lc_input_operand(&operands[1 + i], &call->in[i], &call->shape);
  }
  lc_command command = {LC_MAP,
                        1 + call->arity,
                        operands,
                        .shape = call->shape,
                        .rows = call->rows,
                        .as.operation = call->operation};
  if (call->rows) command.index = call->rows->index;
  lc_simplify(&command);
  return lc_enqueue(call->device, &command);
}

/* Copies each input that writing `out` could change before it has been read. */
static bool run_protected(lc_call call, const lc_array *out) {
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
  ok = ok && run(&call, out);
  while (count > 0) lc_array_close(&copies[--count]);
  return ok;
}

bool lc_perform(const lc_call *call, lc_array *out) {
  if (out->buffer) return lc_size(&call->shape) == 0 || run_protected(*call, out);
  if (!lc_array_new(out, call->device, call->result, call->shape)) return false;
  out->rows = lc_rows_retain(call->rows);
  return lc_size(&call->shape) == 0 || run(call, out);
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

bool lc_perform_fold(lc_command command, lc_operand out, const lc_array *array) {
  lc_array source = {0};
  bool ok = lc_contiguous(&source, array, command.as.fold.from);
  lc_operand operands[] = {out, lc_as_source(&source)};
  command.count = 2;
  command.operands = operands;
  ok = ok && lc_enqueue(lc_device_of(array), &command);
  lc_array_close(&source);
  return ok;
}

bool lc_fold_to_value(lc_fold fold, const lc_array *array, lc_value *value) {
  lc_device *device = lc_device_of(array);
  lc_command command = {LC_FOLD, .shape = {3, {1, lc_size(&array->shape), 1}}, .as.fold = fold};
  /* A narrow result would too often look as if it had not been written. */
  lc_value result = {command.as.fold.to = lc_is_float(fold.to) ? fold.to : lc_wide_dtype(fold.to)};
  if (!lc_check_not_recording(device->context, "wait") ||
      !lc_perform_fold(command, lc_result_slot(device, result.dtype), array) ||
      !lc_wait_for_result(device, &result.as))
    return false;
  *value = lc_cast_value(result, lc_lua_dtype(fold.to));
  return true;
}
