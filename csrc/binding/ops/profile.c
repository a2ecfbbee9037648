/* What lua/cuda/profile.lua needs of the profiler. */
#include "binding/args/read_argument.h"
#include "binding/openers.h"
#include "device/profiler.h"
#include "device/queue.h"

static int start_profiler(lc_frame *frame) {
  return lc_results(
      lc_check_not_recording(frame->context, "profile") && lc_start_profiler(frame->context), 0);
}

/* Unlike a wait, this is not counted. */
static int start_work(lc_frame *frame) {
  for (lc_device *device = frame->context->devices; device; device = device->next)
    if (!lc_start_work(device)) return LC_FAILED;
  return 0;
}

static int push_lines(lua_State *L) {
  const lc_profiler *profiler = lua_touserdata(L, 1);
  lua_newtable(L);
  for (int i = 0; profiler && i < profiler->count; i++) {
    const lc_line_costs *costs = &profiler->lines[i];
    lua_createtable(L, 0, 5);
    lua_pushstring(L, costs->where);
    lua_setfield(L, -2, "where");
    lua_pushinteger(L, costs->launches);
    lua_setfield(L, -2, "launches");
    lua_pushinteger(L, costs->bytes);
    lua_setfield(L, -2, "bytes");
    lua_pushinteger(L, costs->waits);
    lua_setfield(L, -2, "waits");
    lua_pushnumber(L, costs->seconds);
    lua_setfield(L, -2, "seconds");
    lua_rawseti(L, -2, i + 1);
  }
  return 1;
}

/* Gives the lines, or none if it has been stopped already. */
static int stop_profiler(lc_frame *frame) {
  lua_State *L = frame->L;
  lc_profiler *profiler = lc_stop_profiler(frame->context);
  lua_pushcfunction(L, push_lines);
  lua_pushlightuserdata(L, profiler);
  int status = lua_pcall(L, 1, 1, 0);
  lc_close_profiler(profiler);
  return status == LUA_OK ? 1 : lua_error(L);
}

void lc_open_profiler(lua_State *L) {
  static const lc_definition functions[] = {
      {"core.start_profiler()", start_profiler},
      {"core.start_work()", start_work},
      {"core.stop_profiler()", stop_profiler},
  };
  LC_DEFINE(L, functions);
}
