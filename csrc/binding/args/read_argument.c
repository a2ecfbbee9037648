#include "binding/args/read_argument.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "binding/args/hints.h"
#include "binding/runtime/tracking.h"

#define DESCRIPTION(id, name, description, ...) description,
static const char *const descriptions[] = {LC_TYPES(DESCRIPTION)};

int lc_options_position(const lc_frame *frame) {
  int at = frame->options_at ? frame->options_at : frame->function->signature.positional + 1;
  return at - (frame->left_out > 0);
}

bool lc_refuse(lc_frame *frame, int slot, const char *format, ...) {
  const lc_signature *signature = &frame->function->signature;
  char cause[sizeof frame->error->message];
  va_list values;
  va_start(values, format);
  vsnprintf(cause, sizeof cause, format, values);
  va_end(values);
  if (slot > signature->count)
    return lc_fail_argument(frame->error, slot - signature->count + signature->positional, "%s",
                            cause);
  if (slot <= signature->positional && !(frame->named >> slot & 1))
    return lc_fail_argument(frame->error, slot - (frame->left_out && slot > frame->left_out), "%s",
                            cause);
  lc_words name = signature->formals[slot - 1].name;
  return lc_fail_argument(frame->error, lc_options_position(frame), "option '%.*s': %s",
                          name.length, name.start, cause);
}

/* Making a string to look up could run the collector. */
static int part_named(lua_State *L, int key) {
  const char *name =
      lua_type(L, key) == LUA_TSTRING && lua_rawlen(L, key) == 2 ? lua_tostring(L, key) : "";
  return strcmp(name, "re") == 0 ? 0 : strcmp(name, "im") == 0 ? 1 : -1;
}

bool lc_is_complex_value(lua_State *L, int index) {
  int table = lua_absindex(L, index), top = lua_gettop(L);
  if (!lua_istable(L, table)) return false;
  lua_pushnil(L);
  bool found = lua_next(L, table) && part_named(L, -2) >= 0;
  lua_settop(L, top);
  return found;
}

bool lc_to_complex(lua_State *L, int index, lc_value parts[2]) {
  int table = lua_absindex(L, index), top = lua_gettop(L);
  bool ok = true;
  parts[0] = parts[1] = lc_real(0);
  for (lua_pushnil(L); ok && lua_next(L, table); lua_pop(L, 1)) {
    int part = part_named(L, -2);
    ok = part >= 0 && lua_type(L, -1) == LUA_TNUMBER && lc_to_value(L, -1, &parts[part]);
  }
  lua_settop(L, top);
  return ok;
}

bool lc_check_real(lc_frame *frame, int slot, lc_dtype dtype) {
  return !lc_is_complex(dtype) ||
         lc_refuse(frame, slot, "real numbers expected, got %s; " LC_NOT_REAL,
                   lc_dtype_name(dtype));
}

const char *lc_describe(const lc_frame *frame, int index) {
  if (lua_isnone(frame->L, index)) return "nil";
  if (lc_is_complex_value(frame->L, index)) return "complex number";
  const lc_box *box = lc_to_box(frame, index);
  return !box              ? luaL_typename(frame->L, index)
         : lc_is_open(box) ? descriptions[lc_type_of(box)]
                           : "something that was freed";
}

bool lc_expected_for(lc_frame *frame, int slot, int index, const char *what) {
  const lc_box *box = lc_to_box(frame, index);
  if (box && !lc_is_open(box))
    return lc_refuse(frame, slot, "attempt to use a freed %s", descriptions[box->type]);
  if (box && box->handle->is_number && lc_is_taping(frame->state))
    return lc_refuse(frame, slot, "%s expected, got a tracked number; " LC_CUTS_GRADIENT, what);
  return lc_refuse(frame, slot, "%s expected, got %s%s", what, lc_describe(frame, index),
                   lc_hint_for(frame, slot, index).text);
}

/* Replaces the table on top of the stack with its metatable's field. luaL_getmetafield could run
   the collector. */
static int to_metafield(lua_State *L, const char *name) {
  int table = lua_gettop(L);
  bool found = false;
  if (lua_getmetatable(L, table)) {
    for (lua_pushnil(L); lua_next(L, table + 1); lua_pop(L, 1))
      if ((found = lua_type(L, -2) == LUA_TSTRING && strcmp(lua_tostring(L, -2), name) == 0)) break;
  }
  if (!found) lua_pushnil(L);
  lua_replace(L, table);
  lua_settop(L, table);
  return lua_type(L, table);
}

/* An empty instance of a class is no proxy: its __index tables hold only methods. */
bool lc_is_proxy(lua_State *L, int table) {
  enum { LONGEST_CHAIN = 16 };
  int top = lua_gettop(L);
  if (!lua_getmetatable(L, table)) return false;
  lua_pushvalue(L, table);
  bool proxy = to_metafield(L, "__len") != LUA_TNIL;
  lua_pushvalue(L, table);
  for (int links = 0, type; !proxy && (type = to_metafield(L, "__index")) != LUA_TNIL; links++) {
    if (links == LONGEST_CHAIN) break;
    proxy = type != LUA_TTABLE || lua_rawlen(L, -1) > 0;
  }
  lua_settop(L, top);
  return proxy;
}

bool lc_to_value(lua_State *L, int index, lc_value *value) {
  switch (lua_type(L, index)) {
  case LUA_TBOOLEAN:
    *value = (lc_value){LC_BOOL, {0}};
    value->as.b = lua_toboolean(L, index);
    return true;
  case LUA_TNUMBER:
    *value = lua_isinteger(L, index) ? lc_integer(lua_tointeger(L, index))
                                     : lc_real(lua_tonumber(L, index));
    return true;
  default: return false;
  }
}

void lc_push_value(lua_State *L, lc_value value) {
  if (value.dtype == LC_BOOL) lua_pushboolean(L, value.as.b);
  else if (value.dtype == LC_INT64) lua_pushinteger(L, value.as.i);
  else lua_pushnumber(L, value.as.f);
}

void lc_push_shape(lua_State *L, lc_shape shape) {
  lua_createtable(L, shape.ndim, 0);
  for (int d = 0; d < shape.ndim; d++) {
    lua_pushinteger(L, shape.dim[d]);
    lua_rawseti(L, -2, d + 1);
  }
}

bool lc_fetch_arrays(lc_frame *frame) {
  for (int slot = 1; slot <= frame->last_object; slot++) {
    const lc_box *box = frame->actuals[slot].object;
    if (box && !lc_is_open(box)) return lc_expected(frame, slot, "array");
  }
  return true;
}

lc_handle *lc_get_handle(lc_frame *frame, int slot) {
  const lc_box *box = lc_to_box(frame, slot);
  if (box && lc_is_open(box)) return box->handle;
  lc_expected(frame, slot, "object");
  return NULL;
}

lc_array *lc_get_array(lc_frame *frame, int slot) {
  lc_array *array = lc_to_array(frame, slot);
  if (!array) lc_expected(frame, slot, "array");
  return array;
}

bool lc_get_input(lc_frame *frame, int slot, lc_input *input) {
  *input = (lc_input){lc_to_array(frame, slot)};
  return input->array || lc_to_value(frame->L, slot, &input->value) ||
         lc_expected(frame, slot, "array or number");
}

lc_device *lc_get_device(lc_frame *frame, int slot) {
  lc_device *device = lc_find_device(frame->context, lua_tostring(frame->L, slot));
  if (!device) lc_at_argument(frame->error, slot);
  return device;
}
