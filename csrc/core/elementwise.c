#include "core/elementwise.h"

#include <stdlib.h>

#include "core/defer.h"
#include "core/fuse.h"
#include "core/queue.h"

void lc_input_operand(lc_operand *operand, const lc_input *input, const lc_shape *shape) {
  const lc_array *array = input->array;
  if (!array) {
    *operand =
        (lc_operand){.access = LC_IMMEDIATE, .dtype = input->value.dtype, .value = input->value.as};
    return;
  }
  lc_set_operand(operand, array, false);
  if (input->by_row) {
    operand->access = LC_BY_ROW;
    return;
  }
  for (int d = 0, own = array->shape.ndim - shape->ndim; d < shape->ndim; d++, own++)
    operand->stride[d] = own >= 0 && array->shape.dim[own] != 1 ? array->stride[own] : 0;
}

static void swap(int64_t *values, int a, int b) {
  int64_t value = values[a];
  values[a] = values[b];
  values[b] = value;
}

static void swap_dimensions(lc_command *command, int a, int b) {
  swap(command->shape.dim, a, b);
  for (int i = 0; i < command->count; i++) swap(command->operands[i].stride, a, b);
}

/* Whether every operand steps over `outer` exactly as it would if `inner` simply went on. */
static bool continues(const lc_command *command, int outer, int inner) {
  for (int i = 0; i < command->count; i++) {
    const int64_t *stride = command->operands[i].stride;
    if (stride[outer] != stride[inner] * command->shape.dim[inner]) return false;
  }
  return true;
}

void lc_simplify(lc_command *command) {
  lc_shape *shape = &command->shape;
  if (shape->ndim == 0) *shape = lc_vector(1);
  if (shape->ndim == 1) return;

  /* Follow the output's order in memory. */
  const lc_operand *out = command->operands;
  while (!out->written) out++;
  for (int d = 1; d < shape->ndim; d++)
    for (int e = d; e > 0 && llabs(out->stride[e - 1]) < llabs(out->stride[e]); e--)
      swap_dimensions(command, e - 1, e);

  int last = 0;
  for (int d = 1; d < shape->ndim; d++) {
    if (shape->dim[d] == 1) continue;
    if (shape->dim[last] == 1 || continues(command, last, d)) shape->dim[d] *= shape->dim[last];
    else last++;
    swap_dimensions(command, last, d);
  }
  shape->ndim = last + 1;
}

static bool run(const lc_call *call, const lc_array *out) {
  lc_operand operands[1 + LC_MAX_ARITY];
  lc_set_operand(&operands[0], out, true);
  for (int i = 0; i < call->arity; i++) {
    if (lc_is_inlined(call, &call->in[i])) return lc_fuse_into(call, out);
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
  return lc_submit(call->device, &command);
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

bool lc_apply_to_values(lc_context *context, lc_op op, const lc_input *inputs, lc_value *result) {
  lc_call call;
  if (!lc_resolve_dtypes(&context->error, &call, op, inputs)) return false;
  lc_device *host = lc_host_device(context);
  if (!host) return false;
  *result = (lc_value){call.result, {0}};
  lc_operand operands[1 + LC_MAX_ARITY] = {
      {.data = (char *)&result->as, .dtype = call.result, .written = true}};
  for (int i = 0; i < call.arity; i++) lc_input_operand(&operands[1 + i], &call.in[i], NULL);
  lc_command command = {LC_MAP, 1 + call.arity, operands, .shape = lc_vector(1),
                        .as.operation = call.operation};
  /* The host runs a command at once, and no graph should keep this one. */
  return host->backend->submit(host->self, &command);
}

bool lc_apply(lc_array *out, lc_op op, lc_input a, lc_input b) {
  lc_call call;
  return lc_resolve(lc_device_of(a.array)->context, &call, op, (lc_input[LC_MAX_ARITY]){a, b},
                    out) &&
         lc_perform(&call, out);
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

bool lc_assign(const lc_array *out, lc_input source) {
  lc_call call;
  lc_array target = *out;
  return lc_resolve_assignment(&call, out, source) && lc_perform(&call, &target);
}
