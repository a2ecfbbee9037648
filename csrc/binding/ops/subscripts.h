/* The usual keys of a[{ ... }]. lua/cuda/ops/subscripts.lua takes the rest, and says what is wrong
   with a bad one. */
#ifndef LC_SUBSCRIPTS_H
#define LC_SUBSCRIPTS_H

#include "binding/runtime/frame.h"

/* Narrows a dense array's description, if the key is a plain list of integers that are in range,
   and of ranges that go forwards. */
bool lc_find_subscripted(lua_State *L, int slot, lc_array *view);

#endif
