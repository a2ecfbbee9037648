/* Looking into Lua functions and tables, without running any code. */
#ifndef LC_CLOSURES_H
#define LC_CLOSURES_H

#include "binding/frame.h"

/* These two take the Lua function on top of the stack. */
void lc_push_bytecode(lua_State *L);
bool lc_has_bytecode(lua_State *L, const char *bytes, size_t size);
/* Replaces the key on top of the stack with its value, following __index through tables. Fails, and
   leaves nil, if a function or a circle is in the way. */
bool lc_get_plainly(lua_State *L, int table);

#endif
