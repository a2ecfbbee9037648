/* Looking into Lua functions. */
#ifndef LC_CLOSURES_H
#define LC_CLOSURES_H

#include "binding/frame.h"

/* These two take the Lua function on top of the stack. A fingerprint is its bytecode with the short
   name of its chunk, since the long one may be a whole source. */
void lc_push_fingerprint(lua_State *L);
bool lc_has_fingerprint(lua_State *L, const char *bytes, size_t size);

#endif
