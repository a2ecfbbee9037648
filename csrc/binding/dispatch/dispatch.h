/* The one way from Lua into a function's body. */
#ifndef LC_DISPATCH_H
#define LC_DISPATCH_H

#include "binding/runtime/frame.h"

/* These are closures over the state and an lc_function. The second is for functions that start no
   work, and the third for Lua's operators. */
int lc_enter(lua_State *L);
int lc_enter_directly(lua_State *L);
int lc_enter_operator(lua_State *L);

/* Pushes another's metamethod, if the second operand has one, and else returns false. */
bool lc_push_foreign_metamethod(const lc_frame *frame, const char *name);

#endif
