/* Looking into Lua functions. */
#ifndef LC_BYTECODE_H
#define LC_BYTECODE_H

#include "binding/runtime/frame.h"

/* These two take the Lua function on top of the stack. A fingerprint is its bytecode with the short
   name of its chunk, since the long one may be a whole source. */
void lc_push_fingerprint(lua_State *L);
bool lc_has_fingerprint(lua_State *L, const char *bytes, size_t size);

#endif
