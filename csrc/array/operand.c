#include "array/operand.h"

#include <string.h>

void lc_set_operand(lc_operand *operand, const lc_array *array, bool written) {
  *operand = (lc_operand){array->buffer, array->offset, .dtype = array->dtype, .written = written};
  memcpy(operand->stride, array->stride, sizeof operand->stride);
}

lc_operand lc_as_source(const lc_array *array) {
  lc_operand operand;
  lc_set_operand(&operand, array, false);
  return operand;
}

lc_operand lc_as_target(const lc_array *array) {
  lc_operand operand;
  lc_set_operand(&operand, array, true);
  return operand;
}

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

/* Merges what it can of the dimensions from `first` up to `end`, moving them down to `to`. Returns
   where they then end. */
static int merge(lc_command *command, int first, int end, int to) {
  int64_t *dim = command->shape.dim;
  if (first == end) return to;
  if (to != first) swap_dimensions(command, to, first);
  for (int d = first + 1; d < end; d++) {
    if (dim[d] == 1) continue;
    if (dim[to] == 1 || continues(command, to, d)) dim[d] *= dim[to];
    else to++;
    swap_dimensions(command, to, d);
  }
  return to + 1;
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
  shape->ndim = merge(command, 0, shape->ndim, 0);
}

void lc_simplify_lines(lc_command *command, int *first, int *end) {
  lc_shape *shape = &command->shape;
  if (shape->ndim == 0) {
    *shape = lc_vector(1);
    *end = 1;
  }
  int outer = merge(command, 0, *first, 0), folded = merge(command, *first, *end, outer);
  shape->ndim = merge(command, *end, shape->ndim, folded);
  if (shape->ndim > folded && shape->dim[folded] == 1) shape->ndim = folded;
  *first = outer;
  *end = folded;
}
