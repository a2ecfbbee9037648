/* Bodies that are written in Lua. A composed one runs as if under cuda.fuse, on the device of its
   first array, and leaves no intermediate behind for the collector. A plain one is only called. */
#ifndef LC_COMPOSE_H
#define LC_COMPOSE_H

#include "binding/runtime/handle.h"

/* Runs that body of the frame's function, on the checked arguments. */
int lc_run_form(lc_frame *frame, lc_form form);
/* Those that were made after these marks. A result that is then alone with its buffer owns it. */
void lc_close_intermediates(lc_state *state, uint64_t last_handle, uint64_t last_buffer);
/* Calls the function on top of the stack with all that is below it, and lets it yield. */
int lc_tail_call(lua_State *L);
/* The argument if it is an array, or that which begins its list; or null. */
const lc_array *lc_array_or_first_item(lc_frame *frame, int slot);

#endif
