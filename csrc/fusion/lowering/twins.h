/* Steps that compute the same, in a program that is still being written. */
#ifndef LC_TWINS_H
#define LC_TWINS_H

#include "fusion/lowering/lowered.h"

#define LC_WORTH_SHARING (1 << 14) /* elements; fewer take less time than the search */

/* Whether a window's key records which of its numbers are equal, so that a plan can rely on that.
   It has at least as many bytes as elements, and those are quicker to find. */
static inline bool lc_compares_numbers(const lc_expression *expression) {
  return expression->result && expression->result->bytes >= LC_WORTH_SHARING;
}

/* The earlier step that gives what this operation would, or -1. */
int lc_find_twin(const lc_lowered *program, const lc_step *step);
/* Takes back the constants that were added last, if only that step of the expression has them. */
void lc_drop_constants_of(lc_lowered *program, const lc_step *step,
                          const lc_expression *expression);

#endif
