/* Arrays as the operands of commands. */
#ifndef LC_OPERAND_H
#define LC_OPERAND_H

#include "array/call.h"

lc_operand lc_as_source(const lc_array *array);
lc_operand lc_as_target(const lc_array *array);
/* The same in place, where copying the result would show in the time of a small operation. */
static inline void lc_set_operand(lc_operand *operand, const lc_array *array, bool written) {
  lc_clear(operand, offsetof(lc_operand, stride));
  operand->buffer = array->buffer;
  operand->offset = array->offset;
  operand->dtype = array->dtype;
  operand->written = written;
  memcpy(operand->stride, array->stride, sizeof operand->stride);
}

/* An input as the operand of a command over `shape`. */
static inline void lc_input_operand(lc_operand *operand, const lc_input *input,
                                    const lc_shape *shape) {
  const lc_array *array = input->array;
  if (!array) {
    lc_clear(operand, sizeof *operand);
    operand->access = LC_IMMEDIATE;
    operand->dtype = input->value.dtype;
    operand->value = input->value.as;
    return;
  }
  lc_set_operand(operand, array, false);
  if (input->by_row) operand->access = LC_BY_ROW;
  else
    for (int d = 0, own = array->shape.ndim - shape->ndim; d < shape->ndim; d++, own++)
      operand->stride[d] = own >= 0 && array->shape.dim[own] != 1 ? array->stride[own] : 0;
}

/* Gives an elementwise command the fewest dimensions that describe it, and at least one. */
void lc_simplify(lc_command *command);
/* The same for a program that folds the dimensions whose bits are in `axes`. Those move up to the
   last of them, and otherwise the order stays, since that of a sum follows from it. */
void lc_simplify_lines(lc_command *command, unsigned axes);
/* Such a shape as three dimensions: those before the folded ones, these, and the rest. */
lc_shape lc_lines_along(const lc_shape *shape, unsigned axes);

#endif
