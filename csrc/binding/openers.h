/* Each of these defines one file's functions. The state is on top of the stack. */
#ifndef LC_OPENERS_H
#define LC_OPENERS_H

#include "binding/dispatch/dispatch.h"

void lc_define(lua_State *L, const lc_definition *rows, size_t count);
#define LC_DEFINE(L, rows) lc_define(L, rows, sizeof(rows) / sizeof *(rows))

void lc_open_lifetimes(lua_State *L);
void lc_open_devices(lua_State *L);
void lc_open_memory(lua_State *L);
void lc_open_profiler(lua_State *L);
void lc_open_creation(lua_State *L);
void lc_open_bytes(lua_State *L);
void lc_open_files(lua_State *L);
void lc_open_drafts(lua_State *L);
void lc_open_json(lua_State *L);
void lc_open_pictures(lua_State *L);
void lc_open_databases(lua_State *L);
void lc_open_row_writer(lua_State *L);
void lc_open_csv(lua_State *L);
void lc_open_totable(lua_State *L);
void lc_open_access(lua_State *L);
void lc_open_fuse(lua_State *L);
void lc_open_define(lua_State *L);
void lc_open_inspect(lua_State *L);
void lc_open_tape(lua_State *L);
void lc_open_graph(lua_State *L);
void lc_open_compile(lua_State *L);
void lc_open_launch(lua_State *L);
void lc_open_loop(lua_State *L);
void lc_open_closures(lua_State *L);
void lc_open_hosting(lua_State *L);
void lc_open_events(lua_State *L);
void lc_open_groups(lua_State *L);

#endif
