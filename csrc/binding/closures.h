/* Looking into Lua functions. */
#ifndef LC_CLOSURES_H
#define LC_CLOSURES_H

#include "binding/frame.h"

/* These two take the Lua function on top of the stack. */
void lc_push_bytecode(lua_State *L);
bool lc_has_bytecode(lua_State *L, const char *bytes, size_t size);

#endif
