/* Making, following and dropping the edges of the tape's nodes, which every tracked call does.
   lua/cuda/autograd/tape.lua says what a node holds, and takes the cases that are rare.

   Any allocation may run a finalizer, so no handle is kept across one. */
#include "binding/openers.h"
#include "binding/ops/tape.h"
#include "binding/runtime/tracking.h"
#include "fusion/recompute.h"

/* An edge's entries, but for its saved values. */
#define EDGE_LENGTH 4

/* The upvalues of `link`. After the state come the functions of tape.lua. */
enum { CHECK_VIEW = 2, TRACK, JOIN, SAVE };

static bool has_field(lua_State *L, int table, const char *name, int value) {
  lua_getfield(L, table, name);
  bool is_equal = lua_rawequal(L, -1, value);
  lua_pop(L, 1);
  return is_equal;
}

static void set_field(lua_State *L, int table, const char *name, int value) {
  lua_pushvalue(L, value);
  lua_setfield(L, table, name);
}

/* Calls an upvalue with two values of the stack. */
static void call_with(lua_State *L, int function, int first, int second, int results) {
  lua_pushvalue(L, lua_upvalueindex(function));
  lua_pushvalue(L, first);
  lua_pushvalue(L, second);
  lua_call(L, 2, results);
}

static bool are_alike(const lc_array *a, const lc_array *b) {
  return a->dtype == b->dtype && !a->rows && !b->rows && lc_device_of(a) == lc_device_of(b) &&
         lc_same_shape(&a->shape, &b->shape);
}

static bool fills_buffer(const lc_array *array) {
  return (size_t)lc_nbytes(array) == array->buffer->bytes && lc_is_contiguous(array);
}

/* Whether the result of a link has its input's layout. */
static bool keeps_layout(const lc_array *result, const lc_array *input) {
  return are_alike(result, input) && fills_buffer(result) && fills_buffer(input);
}

/* The slots of `link`. */
enum { RESULT = 1, INPUT, PULL };

/* What `track` does, for a result on one tape that has its input's layout. */
static void push_node(lua_State *L, int64_t key, int tracked, int layout, int tapes, int saved) {
  lua_createtable(L, 2 * (EDGE_LENGTH + saved), 3);
  int node = lua_gettop(L);
  lua_pushinteger(L, key);
  lua_setfield(L, node, "key");
  set_field(L, node, "layout", layout);
  set_field(L, node, "tapes", tapes);
  lua_rawgeti(L, tapes, 1);
  lua_getfield(L, -1, "nodes");
  lua_pushvalue(L, node);
  lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
  lua_pushvalue(L, node);
  lua_rawseti(L, tracked, key);
  lua_settop(L, node);
}

static int tape_link(lua_State *L) {
  const lc_handle *input = lc_array_handle_at(L, INPUT);
  if (!input) return 0;
  int last = lua_gettop(L), tracked = last + 1, source = last + 2, layout = last + 3,
      tapes = last + 4, node = last + 5;
  lc_push_user_value(L, LC_TRACKED);
  if (lua_rawgeti(L, tracked, lc_key_of(input)) != LUA_TTABLE) {
    /* A constant that the function has made is an intermediate like any other. */
    lc_make_transient(input->array.buffer->expression, lc_state_of(L)->serial_at_tape);
    return 0;
  }
  const lc_handle *result = lc_array_handle_at(L, RESULT);
  if (!result) return luaL_error(L, "attempt to use a freed array");
  int64_t key = lc_key_of(result);
  bool is_usual = keeps_layout(&result->array, &input->array);
  lc_push_layout(L, &input->array);
  if (!has_field(L, source, "layout", layout)) call_with(L, CHECK_VIEW, source, layout, 0);
  lua_getfield(L, source, "tapes");

  lua_Integer length = 0;
  if (lua_rawgeti(L, tracked, key) == LUA_TTABLE) {
    if (!has_field(L, node, "tapes", tapes)) call_with(L, JOIN, node, tapes, 0);
    length = (lua_Integer)lua_rawlen(L, node);
  } else {
    lua_pop(L, 1);
    if (is_usual && lua_rawlen(L, tapes) == 1)
      push_node(L, key, tracked, layout, tapes, last - PULL);
    else call_with(L, TRACK, RESULT, tapes, 1);
    if (lua_isnil(L, node)) return 0;
  }

  /* If this fails, no cotangent reaches the node, since the script never gets the result. */
  lua_pushvalue(L, source);
  lua_rawseti(L, node, ++length);
  lua_pushvalue(L, layout);
  lua_rawseti(L, node, ++length);
  for (int slot = PULL; slot <= last; slot++) {
    int type = lua_type(L, slot);
    if (type == LUA_TUSERDATA) lua_pushvalue(L, lua_upvalueindex(SAVE));
    if (type == LUA_TNIL) lua_pushlightuserdata(L, NULL); /* a list can have no hole */
    else lua_pushvalue(L, slot);
    if (type == LUA_TUSERDATA) lua_call(L, 1, 1);
    lua_rawseti(L, node, ++length);
  }
  lua_pushinteger(L, last - PULL);
  lua_rawseti(L, node, ++length);
  return 0;
}

static int make_link(lua_State *L) {
  lua_pushvalue(L, lua_upvalueindex(1));
  lua_insert(L, 1);
  lua_pushcclosure(L, tape_link, SAVE);
  return 1;
}

/* Pops an array, and adds it to the node's cotangent. */
static void accumulate(lua_State *L, int cotangents, int node) {
  int g = lua_gettop(L), old = g + 1;
  lua_pushvalue(L, node);
  if (lua_rawget(L, cotangents) == LUA_TUSERDATA) {
    lua_pushvalue(L, old);
    lua_pushvalue(L, g);
    lua_arith(L, LUA_OPADD);
    lua_replace(L, g);
  }
  lua_pushvalue(L, node);
  lua_pushvalue(L, g);
  lua_rawset(L, cotangents);
  lc_hold(lc_array_handle_at(L, g), lc_array_handle_at(L, old));
  lua_settop(L, g - 1);
}

static int add_whole(lua_State *L) { return accumulate(L, 1, 2), 0; }

static bool is_on(lua_State *L, int node, int tape) {
  int top = lua_gettop(L);
  bool found = false;
  lua_getfield(L, node, "tapes");
  for (int i = 1; !found && lua_rawgeti(L, top + 1, i) != LUA_TNIL; i++, lua_pop(L, 1))
    found = lua_rawequal(L, -1, tape);
  lua_settop(L, top);
  return found;
}

/* The slots of `pull_edges`, whose last argument is the layout of `g` unless that is a view. */
enum { COTANGENTS = 1, NODE, G, TAPE, OWN_LAYOUT, SOURCE, LAYOUT, EDGE_PULL, PULLED };

/* Pushes a method of the cotangents, and the arguments that name the edge. */
static void begin_method(lua_State *L, const char *name) {
  lua_getfield(L, COTANGENTS, name);
  lua_pushvalue(L, COTANGENTS);
  lua_pushvalue(L, SOURCE);
  lua_pushvalue(L, LAYOUT);
}

/* Whether what a pull gave is a cotangent for all of its source as it stands. */
static bool fits_source(lua_State *L) {
  if (!lua_rawequal(L, LAYOUT, OWN_LAYOUT) || !has_field(L, SOURCE, "layout", LAYOUT)) return false;
  const lc_handle *pulled = lc_array_handle_at(L, PULLED), *g = lc_array_handle_at(L, G);
  return pulled && g && are_alike(&pulled->array, &g->array);
}

static void pull_edge(lua_State *L, lua_Integer first, int saved) {
  lua_rawgeti(L, NODE, first + 1);
  bool adds = lua_rawgeti(L, NODE, first + 2) == LUA_TTABLE;
  luaL_checkstack(L, saved + LUA_MINSTACK, NULL);
  if (adds) begin_method(L, "scatter");
  lua_pushvalue(L, EDGE_PULL);
  lua_pushvalue(L, G);
  for (int i = 0; i < saved; i++)
    if (lua_rawgeti(L, NODE, first + 3 + i) == LUA_TLIGHTUSERDATA) lua_pop(L, 1), lua_pushnil(L);
  lua_call(L, lua_gettop(L) - PULLED, 1);
  if (adds) return;
  if (fits_source(L)) {
    accumulate(L, COTANGENTS, SOURCE);
    return;
  }
  begin_method(L, "add");
  lua_pushvalue(L, PULLED);
  lua_call(L, 4, 0);
}

/* Goes from the last edge to the first. */
static int pull_edges(lua_State *L) {
  lua_settop(L, OWN_LAYOUT);
  for (lua_Integer end = (lua_Integer)lua_rawlen(L, NODE); end > 0; lua_settop(L, OWN_LAYOUT)) {
    lua_rawgeti(L, NODE, end);
    int saved = (int)lua_tointeger(L, -1);
    lua_pop(L, 1);
    end -= EDGE_LENGTH + saved;
    lua_rawgeti(L, NODE, end + 1);
    if (is_on(L, SOURCE, TAPE)) pull_edge(L, end + 1, saved);
  }
  return 0;
}

static int close_all(lua_State *L) {
  const lc_frame frame = {L, lc_state_of(L)};
  for (int i = 1, type; (type = lua_rawgeti(L, 1, i)) != LUA_TNIL; i++, lua_pop(L, 1)) {
    lc_box *box = type == LUA_TUSERDATA ? lc_to_box(&frame, -1) : NULL;
    if (box) lc_close_box(box);
  }
  return 0;
}

void lc_open_tape_edges(lua_State *L) {
  static const lc_definition functions[] = {
      {"core.make_link(check_view: function, track: function, join: function, save: function)",
       .entry = make_link},
      {"core.add_whole(cotangents: table, node: table, g: dense)", .entry = add_whole},
      {"core.pull_edges(cotangents: table, node: table, g: array, tape: table, layout?: table)",
       .entry = pull_edges},
      {"core.close_all(list: table)", .entry = close_all},
  };
  LC_DEFINE(L, functions);
}
