/* Comparing whole arrays, with a tolerance. */
#ifndef LC_ALLCLOSE_H
#define LC_ALLCLOSE_H

#include "array/call.h"

bool lc_allclose(lc_context *context, lc_input a, lc_input b, double rtol, double atol,
                 bool *close);

#endif
