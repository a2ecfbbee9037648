/* The dtype rules of elementwise operations. */
#ifndef LC_PROMOTE_H
#define LC_PROMOTE_H

#include "array/call.h"

/* Starts a call: chooses its dtypes and adapts Lua values to them. */
bool lc_resolve_dtypes(lc_error *error, lc_call *call, lc_op op, const lc_input *inputs);

#endif
