/* Freeing, finalizing and scopes, and the metatables that they need. */
#include "binding/args/read_argument.h"
#include "binding/openers.h"
#include "fusion/window.h"

static const char *type_name(lc_type type) {
#define NAME(id, name, ...) name,
  static const char *const names[] = {LC_TYPES(NAME)};
  return names[type];
}

static int running(lc_frame *frame) {
  lua_pushthread(frame->L);
  return 1;
}

static int scopes(lc_frame *frame) {
  frame->state->has_scopes = true;
  lc_push_user_value(frame->L, LC_SCOPES);
  return 1;
}

/* Unlike `free`, this leaves an array's memory to its views. */
static int finalize(lua_State *L) {
  lc_box *box = lc_to_box(&(lc_frame){L, lua_touserdata(L, lua_upvalueindex(1))}, 1);
  if (box) lc_close_box(box);
  return 0;
}

/* A result that nothing has read is still computed. Where it is large, doing that now lets the next
   one have its block. A failure leaves it pending. */
static void free_array(lc_handle *handle) {
  enum { LARGE = 64 << 10 };
  lc_array *array = &handle->array;
  const lc_buffer *buffer = array->buffer;
  lc_device *device =
      buffer && buffer->expression && !buffer->expression->consumed && buffer->bytes >= LARGE
          ? buffer->device
          : NULL;
  lc_unmark(handle);
  lc_array_free(array);
  if (device) lc_perform_dropped(device);
}

static int free_now(lc_frame *frame) {
  lc_box *box = lc_to_box(frame, 1);
  if (box->handle && box->type == LC_ARRAY) free_array(box->handle);
  if (box->handle && box->type == LC_POINTERS) lc_array_free(&box->handle->pointers.table);
  bool ok = !(box->handle && box->type == LC_COMMUNICATOR && box->handle->group) ||
            lc_group_finish(box->handle->group, frame->context);
  lc_close_box(box);
  if (box->type == LC_GRAPH) { /* lets go of its results */
    lua_pushnil(frame->L);
    lua_setiuservalue(frame->L, 1, 1);
  }
  return lc_results(ok, 0);
}

static int type(lc_frame *frame) {
  const lc_box *box = lc_to_box(frame, 1);
  lua_pushstring(frame->L, !box ? NULL : lc_is_open(box) ? type_name(lc_type_of(box)) : "freed");
  return 1;
}

/* Stores each type's metatable or methods under its name, in a field of the core table. */
static void publish(lua_State *L, int state, const char *field, int first) {
  lua_getiuservalue(L, state, LC_CORE_TABLE);
  luaL_getsubtable(L, -1, field);
  for (lc_type type = 0; type < LC_TYPE_COUNT; type++) {
    lua_getiuservalue(L, state, first + (int)type);
    lua_setfield(L, -2, type_name(type));
  }
  lua_settop(L, state);
}

void lc_open_lifetimes(lua_State *L) {
  int state = lua_gettop(L);
  lua_getiuservalue(L, state, LC_METATABLES + LC_ARRAY);
  lua_setiuservalue(L, state, LC_METATABLES + LC_JAGGED);
  lua_getiuservalue(L, state, LC_CORE_TABLE);
  lua_pushvalue(L, state);
  lua_pushcclosure(L, finalize, 1);
  for (lc_type type = 0; type < LC_TYPE_COUNT; type++) {
    if (type == LC_JAGGED) continue;
    lua_getiuservalue(L, state, LC_METATABLES + (int)type);
    lua_pushvalue(L, -2);
    lua_setfield(L, -2, "__gc");
    lua_pushfstring(L, "cuda.%s", type_name(type));
    lua_setfield(L, -2, "__name");
    lua_getiuservalue(L, state, LC_METHODS + (int)type);
    lua_setfield(L, -2, "__index");
    lua_pop(L, 1);
  }
  lua_setfield(L, -2, "close");
  publish(L, state, "metatables", LC_METATABLES);
  publish(L, state, "methods", LC_METHODS);

  static const lc_definition functions[] = {
      {":free(object: freeable)", free_now, .entry = lc_enter_directly, .takes_tracked = true},
      {":__close(object: freeable, error: any)", free_now, .entry = lc_enter_directly,
       .takes_tracked = true},
      {"cuda.type(value: any)", type, .entry = lc_enter_directly, .is_pure = true},
      {"core.scopes()", scopes},
      {"core.running()", running},
  };
  LC_DEFINE(L, functions);
}
