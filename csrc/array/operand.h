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
/* The same for a program that folds the dimensions whose bits are in `axes`. Those move up to the
   last of them, and otherwise the order stays, since that of a sum follows from it. */
void lc_simplify_lines(lc_command *command, unsigned axes);
/* Such a shape as three dimensions: those before the folded ones, these, and the rest. */
lc_shape lc_lines_along(const lc_shape *shape, unsigned axes);

#endif
