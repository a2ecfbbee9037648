/* How Lua enters a body, and how its failure becomes an error. */
#ifndef LC_ENTRY_H
#define LC_ENTRY_H

#include "binding/frame.h"

/* The state is on top of the stack. */
void lc_define(lua_State *L, const lc_function *functions, size_t count);
#define LC_DEFINE(L, functions) lc_define(L, functions, sizeof(functions) / sizeof *(functions))

/* Runs a body, and raises its failure. A body that has called Lua must not run twice, so it ends
   with one of these two. */
int lc_attempt(lc_frame *frame, lc_body *body);
int lc_raise(lc_frame *frame);

#endif
