#include "binding/args/table_path.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

bool lc_refuse_at(const lc_path *path, const char *format, ...) {
  char place[(LC_MAX_DIMS + 1) * 22 + 4] = "", cause[200];
  size_t length = 0;
  for (int d = 0; d < path->depth; d++)
    length += (size_t)snprintf(place + length, sizeof place - length, "%s[%" PRId64 "]",
                               d ? "" : "at ", path->keys[d]);
  va_list values;
  va_start(values, format);
  vsnprintf(cause, sizeof cause, format, values);
  va_end(values);
  return lc_refuse(path->frame, path->argument, "%s%s%s", place, length ? ": " : "", cause);
}

bool lc_expected_at(const lc_path *path, const char *what) {
  return lc_refuse_at(path, "%s expected, got %s", what, lc_describe(path->frame, -1));
}

static int64_t count_keys(lua_State *L, int table) {
  int64_t count = 0;
  for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 1)) count++;
  return count;
}

/* Whether the key and value on top of the stack are all that table.pack() has. */
static bool is_empty_pack(lua_State *L) {
  return lua_type(L, -2) == LUA_TSTRING && strcmp(lua_tostring(L, -2), "n") == 0 &&
         lua_isinteger(L, -1) && lua_tointeger(L, -1) == 0;
}

bool lc_check_nothing_beyond(lc_path *path, int list, int64_t length) {
  lua_State *L = path->frame->L;
  if (length == 0 && lc_is_proxy(L, list)) return lc_refuse_at(path, LC_PROXY_REFUSAL);
  if (count_keys(L, list) == length) return true;
  if (length == 0 && lc_is_complex_value(L, list))
    return lc_refuse_at(path, "list expected, got complex number");
  for (lua_pushnil(L); lua_next(L, list); lua_pop(L, 1)) {
    int64_t key = lua_isinteger(L, -2) ? lua_tointeger(L, -2) : 0;
    if (key > length) {
      path->keys[path->depth++] = length + 1;
      return lc_refuse_at(path, "a hole, before the value at %" PRId64, key);
    }
    if (key < 1 && (length == 0 ? !is_empty_pack(L) : lua_type(L, -2) == LUA_TNUMBER))
      return lc_refuse_at(path, "list expected, with keys from 1");
  }
  return true;
}

bool lc_measure_list(lc_path *path, const char *what, int64_t *length) {
  lua_State *L = path->frame->L;
  if (!lua_istable(L, path->argument)) return lc_expected(path->frame, path->argument, what);
  *length = (int64_t)lua_rawlen(L, path->argument);
  return lc_check_nothing_beyond(path, path->argument, *length) &&
         (*length < INT64_MAX || lc_refuse_at(path, "too many values"));
}
