/* Whether a value that is read at several indices, or by several programs, is computed for each, or
 * stored. */
#ifndef LC_COST_MODEL_H
#define LC_COST_MODEL_H

#include "fusion/expression.h"

/* Keeps the source of a new use, or something beneath it, if that is needed or cheaper. */
bool lc_plan_use(const lc_use *use, lc_expression *source);
/* Whether a second program computes the value sooner than it could be stored and loaded. It reads
   the buffers that `pass` has met in any case. */
bool lc_is_cheap(const lc_expression *value, uint64_t pass);

#endif
