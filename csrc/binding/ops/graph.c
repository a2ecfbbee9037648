/* Recording and replaying. A graph's user value is the list of its function's results, to which
   lua/cuda/graph.lua adds `call` if it has arguments. */
#include <string.h>

#include "binding/args/read_argument.h"
#include "binding/dispatch/compose.h"
#include "binding/dispatch/errors.h"
#include "binding/openers.h"
#include "binding/runtime/collector.h"
#include "device/queue.h"
#include "fusion/window.h"

/* Recording begins and ends by storing what is deferred, which garbage does not deserve. At the
   end, each replay would pay for it again. */
static void drop_dead_expressions(lc_frame *frame, bool at_end) {
  bool pays = false;
  for (lc_device *device = frame->context->devices; device; device = device->next) {
    size_t bytes = lc_optional_bytes(device);
    pays |= bytes > 0 && (at_end || lc_pays_for_collection(frame, device->pools, bytes));
  }
  if (pays) lc_collect(frame);
}

/* Moves the values above the graph into its list. */
static void keep_results(lua_State *L) {
  int count = lua_gettop(L) - 2;
  luaL_checkstack(L, 2, NULL);
  lua_createtable(L, count, 1);
  lua_insert(L, 3);
  for (int i = count; i >= 1; i--) lua_rawseti(L, 3, i);
  lua_pushinteger(L, count);
  lua_setfield(L, 3, "n");
  lua_setiuservalue(L, 2, 1);
}

/* Lua's own message names a C call, which the script cannot see. */
static bool tried_to_yield(lua_State *L) {
  const char *message = lua_type(L, -1) == LUA_TSTRING ? lua_tostring(L, -1) : "";
  return strstr(message, "attempt to yield across a C-call boundary") ||
         strstr(message, "attempt to yield from outside a coroutine");
}

static int record(lc_frame *frame) {
  lua_State *L = frame->L;
  lc_handle *handle = lc_push_handle(frame, LC_GRAPH);
  if (!handle) return LC_FAILED;
  drop_dead_expressions(frame, false);
  handle->graph = lc_graph_begin(frame->context);
  if (!handle->graph) return LC_FAILED;
  frame->state->nesting.collector_state = lua_gc(L, LUA_GCISRUNNING);
  frame->state->at_recording.handles_made = frame->state->handles_made;
  frame->state->at_recording.open_tapes = frame->state->open_tapes;
  lua_pushvalue(L, 1);
  /* With no continuation, a yield is an error. */
  if (lua_pcall(L, 0, LUA_MULTRET, 0) != LUA_OK) {
    lc_close_box(frame->made);
    if (!tried_to_yield(L)) return lua_error(L);
    lc_fail(frame->error,
            "cannot yield while recording a graph; yield before it, or between its calls");
    return lc_raise(frame);
  }
  drop_dead_expressions(frame, true);
  if (!lc_graph_end(handle->graph)) {
    lc_close_box(frame->made);
    return lc_raise(frame);
  }
  keep_results(L);
  return 1;
}

static int replay(lc_frame *frame) {
  lua_State *L = frame->L;
  const lc_handle *handle = lc_get_handle(frame, 1);
  if (!handle || !lc_graph_replay(handle->graph)) return LC_FAILED;
  lua_getiuservalue(L, 1, 1);
  lua_getfield(L, 2, "n");
  int count = (int)lua_tointeger(L, -1);
  luaL_checkstack(L, count, "too many results");
  for (int i = 1; i <= count; i++) lua_rawgeti(L, 2, i);
  return count;
}

static int call(lc_frame *frame) {
  lua_State *L = frame->L;
  int last = lua_gettop(L);
  if (lua_getiuservalue(L, 1, 1) == LUA_TTABLE && lua_getfield(L, -1, "call") != LUA_TNIL) {
    lua_remove(L, -2);
    return lc_tail_call(L);
  }
  while (lua_isnil(L, last)) last--;
  if (last > 1) {
    lc_fail(frame->error,
            "this graph was recorded with no arguments; give cuda.graph examples of them");
    return LC_FAILED;
  }
  lua_settop(L, 1);
  return replay(frame);
}

static int results(lc_frame *frame) {
  lua_getiuservalue(frame->L, 1, 1);
  return 1;
}

/* Without an action, it names the composed operation that is running. */
static int refuse_recording(lc_frame *frame) {
  const char *action =
      lua_isnil(frame->L, 1)
          ? lua_pushfstring(frame->L, "call '%s'", frame->state->nesting.outer->function->name)
          : lua_tostring(frame->L, 1);
  return lc_results(lc_check_not_recording(frame->context, action), 0);
}

/* A number that tells the graph that is being recorded from all others, or nil. */
static int recording(lc_frame *frame) {
  if (frame->context->recording)
    lua_pushinteger(frame->L, (lua_Integer)frame->state->at_recording.handles_made);
  else lua_pushnil(frame->L);
  return 1;
}

void lc_open_graph(lua_State *L) {
  static const lc_definition functions[] = {
      {"core.record(fn: callable)", record},
      {"core.replay(g: graph)", replay},
      {":__call(g: graph, ...: any)", call},
      {"core.graph_results(g: graph)", results, .takes_tracked = true},
      {"core.recording()", recording},
      {"core.refuse_recording(action?: string)", refuse_recording},
  };
  LC_DEFINE(L, functions);
}
