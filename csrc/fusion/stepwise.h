/* Running expressions one at a time, as eager mode does, while their program would be slower. */
#ifndef LC_STEPWISE_H
#define LC_STEPWISE_H

#include "fusion/expression.h"

/* Stores the outputs, and all that is beneath them, as far as there is memory for it. */
void lc_evaluate_stepwise(lc_expression *const *outputs, int count);

#endif
