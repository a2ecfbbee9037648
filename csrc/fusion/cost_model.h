/* Whether a value that is read at several indices is computed at each, or stored. */
#ifndef LC_COST_MODEL_H
#define LC_COST_MODEL_H

#include "fusion/expression.h"

/* Keeps the source of a new use, or something beneath it, if that is needed or cheaper. */
bool lc_plan_use(const lc_use *use, lc_expression *source);

#endif
