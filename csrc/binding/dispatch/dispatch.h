/* The one way from Lua into a function's body, and how its failure becomes an error. */
#ifndef LC_DISPATCH_H
#define LC_DISPATCH_H

#include "binding/runtime/frame.h"

/* These are closures over the state and an lc_function. The second is for functions that start no
   work, and the third for Lua's operators. */
int lc_enter(lua_State *L);
int lc_enter_directly(lua_State *L);
int lc_enter_operator(lua_State *L);

/* Runs a body, and raises its failure. A body that has called Lua must not run twice, so it ends
   with one of these two. */
int lc_attempt(lc_frame *frame, lc_body *body);
int lc_raise(lc_frame *frame);

/* Pushes another's metamethod, if the second operand has one, and else returns false. */
bool lc_push_foreign_metamethod(const lc_frame *frame, const char *name);

#endif
