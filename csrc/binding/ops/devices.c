/* Listing, choosing and waiting for devices. */
#include "binding/args/read_argument.h"
#include "binding/openers.h"
#include "device/queue.h"
#include "io/duckdb.h"
#include "io/picture.h"

static void set_string(lua_State *L, const char *key, const char *text) {
  lua_pushstring(L, text[0] ? text : NULL);
  lua_setfield(L, -2, key);
}

static int devices(lc_frame *frame) {
  lua_State *L = frame->L;
  lua_newtable(L);
  for (const lc_backend *const *backend = lc_backends; *backend; backend++) {
    for (int ordinal = 0, count = (*backend)->count(frame->error); ordinal < count; ordinal++) {
      lc_device_info info;
      char name[sizeof frame->context->devices->name];
      if (!(*backend)->describe(frame->error, ordinal, &info)) return LC_FAILED;
      lc_device_name(*backend, ordinal, name, sizeof name);
      lua_createtable(L, 0, 4);
      set_string(L, "name", name);
      set_string(L, "model", info.model);
      set_string(L, "capability", info.capability);
      lua_pushinteger(L, (lua_Integer)info.memory);
      lua_setfield(L, -2, "memory");
      lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
    }
  }
  return 1;
}

static int device(lc_frame *frame) {
  const lc_device *current = lc_current_device(frame->context);
  if (current) lua_pushstring(frame->L, current->name);
  return lc_results(current, 1);
}

static int use(lc_frame *frame) {
  lc_device *chosen = lc_get_device(frame, 1);
  if (!chosen) return LC_FAILED;
  char previous[sizeof chosen->name];
  lc_current_device_name(frame->context, previous, sizeof previous);
  frame->context->current = chosen;
  lua_pushstring(frame->L, previous);
  return 1;
}

static int synchronize(lc_frame *frame) { return lc_results(lc_wait_for_all(frame->context), 0); }

/* For the specs, which compare the ways of running programs. Returns the previous one. */
static int set_mode(lc_frame *frame) {
  static const char *const names[] = {[LC_AUTOMATIC] = "automatic",
                                      [LC_EAGER] = "eager",
                                      [LC_INTERPRETED] = "interpreted",
                                      [LC_COMPILED] = "compiled",
                                      NULL};
  lc_execution_mode mode = (lc_execution_mode)luaL_checkoption(frame->L, 1, NULL, names);
  lua_pushstring(frame->L, names[frame->context->mode]);
  if (!lc_wait_for_all(frame->context)) return LC_FAILED;
  frame->context->mode = mode;
  return 1;
}

/* For the specs, whose expected plans depend on it. */
static int is_slow_at_doubles(lc_frame *frame) {
  const lc_device *current = lc_current_device(frame->context);
  if (current) lua_pushboolean(frame->L, current->env.is_slow_at_doubles);
  return lc_results(current, 1);
}

static int now(lc_frame *frame) {
  lua_pushnumber(frame->L, lc_seconds());
  return 1;
}

/* What each back end has to say in a bug report, and which libraries for files there are. */
static int report(lc_frame *frame) {
  lua_pushliteral(frame->L, "compiler: " __VERSION__ "\n");
  for (const lc_backend *const *backend = lc_backends; *backend; backend++) {
    char text[4096] = "";
    if ((*backend)->report) (*backend)->report(text, sizeof text);
    lua_pushstring(frame->L, text);
    lua_concat(frame->L, 2);
  }
  char text[4096] = "";
  lc_report_library(&lc_png_library, text, sizeof text);
  lc_report_library(&lc_jpeg_library, text, sizeof text);
  lc_report_library(&lc_duckdb_library, text, sizeof text);
  lua_pushstring(frame->L, text);
  lua_concat(frame->L, 2);
  return 1;
}

void lc_open_devices(lua_State *L) {
  static const lc_definition functions[] = {
      {"cuda.devices()", devices},
      {"cuda.device()", device},
      {"cuda.use(name: string)", use},
      {"cuda.synchronize()", synchronize},
      {"core.is_slow_at_doubles()", is_slow_at_doubles},
      {"core.now()", now},
      {"core.report()", report},
      {"core.set_mode(name: string)", set_mode},
  };
  LC_DEFINE(L, functions);
}
