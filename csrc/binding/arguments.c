#include "binding/arguments.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define DESCRIPTION(id, name, description, ...) description,
static const char *const descriptions[] = {LC_TYPES(DESCRIPTION)};

bool lc_refuse(lc_frame *frame, int index, const char *format, ...) {
  char cause[512];
  va_list values;
  va_start(values, format);
  vsnprintf(cause, sizeof cause, format, values);
  va_end(values);
  int first = frame->options.first;
  if (first == 0 || index < first) return lc_fail_argument(frame->error, index, "%s", cause);
  return lc_fail_argument(frame->error, frame->options.argument, "option '%s': %s",
                          frame->options.names[index - first], cause);
}

/* Making a string to look up could run the collector. */
bool lc_is_complex_value(lc_frame *frame, int index) {
  lua_State *L = frame->L;
  int table = lua_absindex(L, index), top = lua_gettop(L);
  if (!lua_istable(L, table)) return false;
  lua_pushnil(L);
  const char *key = lua_next(L, table) && lua_type(L, -2) == LUA_TSTRING ? lua_tostring(L, -2) : "";
  bool found = strcmp(key, "re") == 0 || strcmp(key, "im") == 0;
  lua_settop(L, top);
  if (found) frame->forms = LC_COMPLEX_FORMS;
  return found;
}

bool lc_check_real(lc_frame *frame, int index, lc_dtype dtype) {
  if (!lc_is_complex(dtype)) return true;
  frame->forms = LC_COMPLEX_FORMS;
  return lc_refuse(frame, index, "real numbers expected, got %s; " LC_NOT_REAL,
                   lc_dtype_name(dtype));
}

static bool check_taken(lc_frame *frame, int index, lc_dtype dtype) {
  return frame->function->moves_complex || lc_check_real(frame, index, dtype);
}

const char *lc_describe(lc_frame *frame, int index) {
  if (lc_is_complex_value(frame, index)) return "complex number";
  const lc_box *box = lc_to_box(frame, index);
  return !box              ? luaL_typename(frame->L, index)
         : lc_is_open(box) ? descriptions[lc_type_of(box)]
                           : "something that was freed";
}

bool lc_expected(lc_frame *frame, int index, const char *what) {
  const lc_box *box = lc_to_box(frame, index);
  if (box && !lc_is_open(box))
    return lc_refuse(frame, index, "attempt to use a freed %s", descriptions[box->type]);
  bool needs_upload = lua_istable(frame->L, index) && strncmp(what, "array", 5) == 0 &&
                      !lc_is_complex_value(frame, index);
  return lc_refuse(frame, index, "%s expected, got %s%s", what, lc_describe(frame, index),
                   needs_upload ? "; make one with cuda.array" : "");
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

bool lc_get_value(lc_frame *frame, int index, lc_value *value) {
  return lc_to_value(frame->L, index, value) || lc_expected(frame, index, "number or boolean");
}

/* Lua's own check would take a numeric string. */
static bool read_integer(lc_frame *frame, int from, int blamed, int64_t least, int64_t *integer) {
  int exact;
  if (lua_type(frame->L, from) != LUA_TNUMBER)
    return lc_refuse(frame, blamed, "integer expected, got %s", lc_describe(frame, from));
  *integer = lua_tointegerx(frame->L, from, &exact);
  if (!exact) return lc_refuse(frame, blamed, "number has no integer representation");
  return *integer >= least || lc_refuse(frame, blamed, "%" PRId64 " is negative", *integer);
}

bool lc_get_integer(lc_frame *frame, int index, int64_t *integer) {
  return read_integer(frame, index, index, INT64_MIN, integer);
}

bool lc_opt_integer(lc_frame *frame, int index, int64_t *integer) {
  return lua_isnil(frame->L, index) || lc_get_integer(frame, index, integer);
}

bool lc_get_count(lc_frame *frame, int index, int64_t *count) {
  return read_integer(frame, index, index, 0, count);
}

bool lc_get_number(lc_frame *frame, int index, double *number) {
  *number = lua_tonumber(frame->L, index);
  return lua_type(frame->L, index) == LUA_TNUMBER || lc_expected(frame, index, "number");
}

bool lc_opt_boolean(lc_frame *frame, int index, bool *boolean) {
  if (lua_isnil(frame->L, index)) return true;
  *boolean = lua_toboolean(frame->L, index);
  return lua_isboolean(frame->L, index) || lc_expected(frame, index, "boolean");
}

bool lc_get_function(lc_frame *frame, int index) {
  if (lua_isfunction(frame->L, index)) return true;
  const lc_box *box = lc_to_box(frame, index);
  return (box && (box->type == LC_GRAPH || box->type == LC_FUNCTION)) ||
         lc_expected(frame, index, "function");
}

const char *lc_get_name(lc_frame *frame, int index, const char *what) {
  size_t length;
  const char *name =
      lua_type(frame->L, index) == LUA_TSTRING ? lua_tolstring(frame->L, index, &length) : NULL;
  if (name && strlen(name) == length) return name;
  if (name) lc_refuse(frame, index, "unknown %s: it contains a zero byte", what);
  else lc_expected(frame, index, "string");
  return NULL;
}

bool lc_get_dtype(lc_frame *frame, int index, lc_dtype *dtype) {
  if (lua_type(frame->L, index) == LUA_TNUMBER)
    return lc_refuse(frame, index,
                     "dtype expected, got number; a shape or values go in a list, as in {2, 3}");
  const char *name = lc_get_name(frame, index, "dtype");
  if (!name) return false;
  for (*dtype = 0; *dtype < LC_DTYPE_COUNT; ++*dtype)
    if (strcmp(name, lc_dtype_name(*dtype)) == 0) return check_taken(frame, index, *dtype);
#define LISTED(id, name, T, ...) " " name
  return lc_refuse(frame, index, "unknown dtype '%.40s'; use one of" LC_DTYPES(LISTED), name);
}

bool lc_opt_dtype(lc_frame *frame, int index, lc_dtype *dtype) {
  return lua_isnil(frame->L, index) || lc_get_dtype(frame, index, dtype);
}

bool lc_opt_axis(lc_frame *frame, int index, lc_axis *axis) {
  *axis = (lc_axis){.given = !lua_isnil(frame->L, index)};
  return lc_opt_integer(frame, index, &axis->number);
}

bool lc_get_integers(lc_frame *frame, int index, int64_t least, lc_shape *list) {
  lua_State *L = frame->L;
  list->ndim = 1;
  if (lua_type(L, index) == LUA_TNUMBER) return read_integer(frame, index, index, least, list->dim);
  if (!lua_istable(L, index)) return lc_expected(frame, index, "integer or list of integers");
  /* Counting keys, rather than asking for the length, turns a hole or a named key into a nil. */
  list->ndim = 0;
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1))
    if (++list->ndim > LC_MAX_DIMS)
      return lc_refuse(frame, index, "more than %d dimensions", LC_MAX_DIMS);
  if (list->ndim == 0 && lc_is_proxy(L, index)) return lc_refuse(frame, index, LC_PROXY_REFUSAL);
  for (int d = 0; d < list->ndim; d++) {
    if (lua_rawgeti(L, index, d + 1) == LUA_TNIL)
      return lc_refuse(frame, index, "list of integers expected, with no holes or named keys");
    if (!read_integer(frame, -1, index, least, &list->dim[d])) return false;
    lua_pop(L, 1);
  }
  return true;
}

lc_device *lc_get_device(lc_frame *frame, int index) {
  const char *name = lc_get_name(frame, index, "device");
  lc_device *device = name ? lc_find_device(frame->context, name) : NULL;
  if (!device) lc_blame(frame->error, index);
  return device;
}

lc_handle *lc_get_handle(lc_frame *frame, int index, unsigned types) {
  const lc_box *box = lc_to_box(frame, index);
  if (box && lc_is_open(box) && (types & LC_ON(lc_type_of(box)))) return box->handle;
  if (box && index == 1 && lc_is_open(box) && lc_type_of(box) == LC_JAGGED)
    frame->forms = LC_JAGGED_FORMS;
  lc_type first = (lc_type)__builtin_ctz(types);
  lc_expected(frame, index,
              first == LC_ARRAY && box && box->type == LC_ARRAY ? "dense array"
                                                                : descriptions[first]);
  return NULL;
}

lc_array *lc_get_array(lc_frame *frame, int index, unsigned types) {
  lc_handle *handle = lc_get_handle(frame, index, types);
  return handle && check_taken(frame, index, handle->array.dtype) ? &handle->array : NULL;
}

bool lc_get_input(lc_frame *frame, int index, lc_input *input) {
  *input = (lc_input){0};
  input->array = lc_to_array(frame, index);
  if (input->array) return check_taken(frame, index, input->array->dtype);
  return lc_to_value(frame->L, index, &input->value) ||
         lc_expected(frame, index, "array or number");
}

lc_array *lc_push_out(lc_frame *frame, int index) {
  if (lua_isnil(frame->L, index)) return lc_push_array(frame);
  lua_pushvalue(frame->L, index);
  return lc_get_array(frame, index, LC_ON_ARRAYS);
}

static bool refuse_option(lc_frame *frame, int index, const char *key, const char *const *names) {
  char known[128];
  size_t length = 0;
  for (int i = 0; names[i]; i++)
    length +=
        (size_t)snprintf(known + length, sizeof known - length, "%s%s", i ? ", " : "", names[i]);
  return key ? lc_refuse(frame, index, "unknown option '%.40s'; use %s", key, known)
             : lc_refuse(frame, index, "options go by name; use %s", known);
}

int lc_get_options(lc_frame *frame, int index, const char *const *names) {
  lua_State *L = frame->L;
  int first = lua_gettop(L) + 1, count = 0;
  for (; names[count]; count++) lua_pushnil(L);
  if (!lua_isnil(L, index)) {
    if (!lua_istable(L, index)) return lc_expected(frame, index, "table of options");
    for (lua_pushnil(L); lua_next(L, index);) {
      const char *key = lua_type(L, -2) == LUA_TSTRING ? lua_tostring(L, -2) : NULL;
      int which = 0;
      while (key && which < count && strcmp(key, names[which]) != 0) which++;
      if (!key || which == count) return refuse_option(frame, index, key, names);
      lua_replace(L, first + which);
    }
  }
  frame->options.argument = index;
  frame->options.first = first;
  frame->options.names = names;
  return first;
}
