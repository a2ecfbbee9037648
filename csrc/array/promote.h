/* The dtype rules of elementwise operations. */
#ifndef LC_PROMOTE_H
#define LC_PROMOTE_H

#include "array/call.h"

/* Starts a call: chooses its dtypes and adapts Lua values to them. `into` is the dtype of its
   `out`, or LC_ANY_DTYPE. */
bool lc_resolve_dtypes(lc_error *error, lc_call *call, lc_op op, const lc_input *inputs,
                       lc_dtype into);

#endif
