/* What tape.c and tape_edges.c share. */
#ifndef LC_TAPE_H
#define LC_TAPE_H

#include "binding/runtime/handle.h"

static inline lc_state *lc_state_of(lua_State *L) { return lua_touserdata(L, lua_upvalueindex(1)); }

/* Null for anything but a live array. */
static inline lc_handle *lc_array_handle_at(lua_State *L, int index) {
  const lc_array *array = lc_to_array(&(lc_frame){L, lc_state_of(L)}, index);
  return array ? lc_handle_of(array) : NULL;
}

/* It reads the array before it allocates. */
void lc_push_layout(lua_State *L, const lc_array *array);
/* Makes one array a cotangent, in place of another. Either may be null. */
void lc_hold(lc_handle *made, lc_handle *old);

void lc_open_tape_edges(lua_State *L);

#endif
