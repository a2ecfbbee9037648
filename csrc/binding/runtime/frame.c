#include "binding/runtime/frame.h"

#include <stdio.h>
#include <string.h>

lc_frame lc_frame_of(lua_State *L) {
  const lc_function *function = lua_touserdata(L, lua_upvalueindex(2));
  lc_state *state = function->state;
  if (state->closed) luaL_error(L, "the cuda module has been closed");
  return (lc_frame){L, state, &state->context, &state->context.error, function};
}

int lc_find_caller(const lc_frame *frame, lua_Debug *level) {
  const char *home = frame->state->home;
  for (int n = 1; lua_getstack(frame->L, n, level); n++) {
    lua_getinfo(frame->L, "Sl", level);
    if (level->currentline > 0 && !(home[0] && strncmp(level->source, home, strlen(home)) == 0))
      return n;
  }
  return 0;
}

void lc_name_caller(const lc_frame *frame, char *site, size_t size) {
  lua_Debug level;
  site[0] = '\0';
  if (lc_find_caller(frame, &level))
    snprintf(site, size, "%s:%d", level.short_src, level.currentline);
}
