/* Arrays as the operands of commands. */
#ifndef LC_OPERAND_H
#define LC_OPERAND_H

#include "array/call.h"

lc_operand lc_as_source(const lc_array *array);
lc_operand lc_as_target(const lc_array *array);
/* The same in place, where copying the result would show in the time of a small operation. */
void lc_set_operand(lc_operand *operand, const lc_array *array, bool written);

/* An input as the operand of a command over `shape`. */
void lc_input_operand(lc_operand *operand, const lc_input *input, const lc_shape *shape);
/* Gives an elementwise command the fewest dimensions that describe it, and at least one. */
void lc_simplify(lc_command *command);
/* The same for one that folds the dimensions from `first` up to `end`, which keeps their order. */
void lc_simplify_lines(lc_command *command, int *first, int *end);

#endif
