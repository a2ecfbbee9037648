/* The entry point of cuda.core, the private layer under lua/cuda. */
#include <stdio.h>
#include <string.h>

#include "binding/openers.h"
#include "binding/runtime/fault_report.h"
#include "binding/runtime/handle.h"
#include "binding/runtime/interrupt.h"
#include "device/profiler.h"
#include "fusion/hooks.h"

/* Handles can still be open here: Lua does not finalize what is made while it closes. */
static int close_state(lua_State *L) {
  lc_state *state = lua_touserdata(L, lua_upvalueindex(1));
  if (state->closed) return 0;
  state->closed = true;
  lc_close_profiler(lc_stop_profiler(&state->context));
  lc_report_pending_faults(state);
  lc_close_handles(state);
  lc_context_close(&state->context);
  return 0;
}

/* Errors and traces pass over the Lua files in the folder of the init.lua that calls this. */
static int set_home(lc_frame *frame) {
  lua_Debug caller;
  const char *file = lua_getstack(frame->L, 1, &caller) && lua_getinfo(frame->L, "S", &caller)
                         ? strrchr(caller.source, '/')
                         : NULL;
  if (file && strcmp(file, "/init.lua") == 0)
    snprintf(frame->state->home, sizeof frame->state->home, "%.*s", (int)(file + 1 - caller.source),
             caller.source);
  return 0;
}

static void push_state(lua_State *L) {
  lc_state *state = lua_newuserdatauv(L, sizeof *state, LC_USER_VALUES);
  *state = (lc_state){0};
  lc_context_init(&state->context, &lc_program_hooks);
  lc_list_init(&state->handles);
  lua_newtable(L);
  lua_pushvalue(L, -2);
  lua_pushcclosure(L, close_state, 1);
  lua_setfield(L, -2, "__gc");
  lua_setmetatable(L, -2);
  for (int which = 1; which <= LC_USER_VALUES; which++) {
    lua_newtable(L);
    lua_setiuservalue(L, -2, which);
  }
}

static void define_all(lua_State *L) {
  static const lc_definition functions[] = {{"core.set_home()", set_home}};
  lc_open_interrupts(L);
  lc_open_lifetimes(L);
  lc_open_devices(L);
  lc_open_memory(L);
  lc_open_profiler(L);
  lc_open_creation(L);
  lc_open_bytes(L);
  lc_open_files(L);
  lc_open_drafts(L);
  lc_open_json(L);
  lc_open_pictures(L);
  lc_open_databases(L);
  lc_open_row_writer(L);
  lc_open_csv(L);
  lc_open_totable(L);
  lc_open_access(L);
  lc_open_fuse(L);
  lc_open_define(L);
  lc_open_inspect(L);
  lc_open_tape(L);
  lc_open_graph(L);
  lc_open_compile(L);
  lc_open_launch(L);
  lc_open_loop(L);
  lc_open_closures(L);
  lc_open_hosting(L);
  lc_open_events(L);
  lc_open_groups(L);
  LC_DEFINE(L, functions);
}

__attribute__((visibility("default"))) int luaopen_cuda_core(lua_State *L) {
  luaL_checkversion(L);
  /* Loading the module again finds the same state, so older arrays stay usable. */
  if (lua_getfield(L, LUA_REGISTRYINDEX, LC_STATE_KEY) == LUA_TNIL) {
    push_state(L);
    define_all(L);
    lua_pushvalue(L, -1);
    lua_setfield(L, LUA_REGISTRYINDEX, LC_STATE_KEY);
  }
  lua_getiuservalue(L, -1, LC_CORE_TABLE);
  return 1;
}
