#include "binding/kernel/number_list.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "device/transfer.h"

LC_PRINTF(2) static bool describe(lc_text *flaw, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(flaw->text, sizeof flaw->text, format, arguments);
  va_end(arguments);
  return false;
}

/* It searches the metatable, since pushing a name to look up might run a finalizer. */
static bool reads_raw(lua_State *L, int index, lc_text *flaw) {
  if (!lua_getmetatable(L, index)) return true;
  bool is_raw = true;
  for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) {
    const char *name = lua_type(L, -2) == LUA_TSTRING ? lua_tostring(L, -2) : "";
    if (strcmp(name, "__index") == 0 || strcmp(name, "__len") == 0)
      is_raw = describe(flaw, "has the metamethod %s", name);
  }
  lua_pop(L, 1);
  return is_raw;
}

/* The key and its value are on top of the stack. */
static bool is_item(lua_State *L, lc_text *flaw) {
  lua_Integer key = lua_tointeger(L, -2);
  if (!lua_isinteger(L, -2))
    return describe(flaw, "has a %s as a key",
                    lua_type(L, -2) == LUA_TNUMBER ? "float" : luaL_typename(L, -2));
  if (key < 1) return describe(flaw, "has the key " LUA_INTEGER_FMT ", and lists begin at 1", key);
  return lua_type(L, -1) == LUA_TNUMBER ||
         describe(flaw, "has a %s at [" LUA_INTEGER_FMT "]", luaL_typename(L, -1), key);
}

static lua_Integer first_hole(lua_State *L, int index) {
  lua_Integer key = 1;
  for (; lua_rawgeti(L, index, key) != LUA_TNIL; key++) lua_pop(L, 1);
  lua_pop(L, 1);
  return key;
}

bool lc_is_number_list(lua_State *L, int index, int *types, lc_text *flaw) {
  if (!reads_raw(L, index, flaw)) return false;
  lua_Integer count = 0, last = 0;
  *types = 0;
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
    if (lua_type(L, -2) == LUA_TSTRING) continue;
    if (!is_item(L, flaw)) return lua_pop(L, 2), false;
    count++;
    last = lc_max(last, lua_tointeger(L, -2));
    *types |= lua_isinteger(L, -1) ? LC_HAS_INTEGERS : LC_HAS_FLOATS;
  }
  return count == last ||
         describe(flaw, "has a hole at [" LUA_INTEGER_FMT "]", first_hole(L, index));
}

static bool upload(lua_State *L, int index, bool is_tagged, lc_buffer *buffer) {
  lua_Integer key = 1;
  for (int64_t sent = 0, bytes; sent < (int64_t)buffer->bytes; sent += bytes) {
    bytes = lc_min(LC_PIECE, (int64_t)buffer->bytes - sent);
    lc_scalar *staged = lc_stage(buffer->device, bytes);
    if (!staged) return false;
    for (lc_scalar *next = staged; (char *)next < (char *)staged + bytes; lua_pop(L, 1)) {
      lua_rawgeti(L, index, key++);
      bool is_integer = lua_isinteger(L, -1);
      if (is_integer) next++->i = lua_tointeger(L, -1);
      else next++->f = lua_tonumber(L, -1);
      if (is_tagged) next++->i = is_integer;
    }
    if (!lc_upload(buffer, sent, staged, bytes)) return false;
  }
  return true;
}

/* A graph fixes its lists as it does its numbers, so the upload is done now, and not recorded. */
bool lc_bind_number_list(lua_State *L, int index, int types, lc_loop *loop) {
  bool is_tagged = types == (LC_HAS_INTEGERS | LC_HAS_FLOATS);
  size_t length = lua_rawlen(L, index);
  lc_buffer *buffer =
      lc_loop_add_list(loop, (int64_t)length, length * (1 + is_tagged) * sizeof(lc_scalar));
  lc_context *context = loop->device->context;
  struct lc_graph *recording = context->recording;
  context->recording = NULL;
  bool ok = buffer && upload(L, index, is_tagged, buffer);
  context->recording = recording;
  return ok;
}
