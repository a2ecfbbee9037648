#include "binding/handle.h"

#include "binding/arguments.h"
#include "binding/collector.h"
#include "binding/topics.h"

static const char *type_name(lc_type type) {
#define NAME(id, name, description) name,
  static const char *const names[] = {LC_TYPES(NAME)};
  return names[type];
}

lc_type lc_type_of(const lc_box *box) {
  return box->type == LC_ARRAY && box->handle && box->handle->array.rows ? LC_JAGGED : box->type;
}

/* cuda.scope keeps a set for each thread that is inside one. */
static void join_scope(lua_State *L) {
  lc_push_user_value(L, LC_SCOPES);
  lua_pushthread(L);
  if (lua_rawget(L, -2) == LUA_TTABLE) {
    lua_pushvalue(L, -3);
    lua_pushboolean(L, true);
    lua_rawset(L, -3);
  }
  lua_pop(L, 2);
}

static int scopes(lc_frame *frame) {
  frame->state->has_scopes = true;
  lc_push_user_value(frame->L, LC_SCOPES);
  return 1;
}

lc_handle *lc_push_handle(lc_frame *frame, lc_type type) {
  lua_State *L = frame->L;
  lc_box *box = lua_newuserdatauv(L, sizeof *box, type >= LC_KERNEL);
  *box = (lc_box){frame->state, NULL, type};
  lc_push_user_value(L, LC_METATABLES + (int)type);
  lua_setmetatable(L, -2);
  if (type == LC_ARRAY && frame->state->has_scopes) join_scope(L);
  frame->made = box;
  box->handle = lc_take_spare(frame->error, &frame->state->spare_handles, sizeof *box->handle);
  if (!box->handle) return NULL;
  box->handle->type = type;
  if (type == LC_ARRAY) lc_array_init(&box->handle->array);
  else box->handle->pointers = (lc_pointers){0}; /* the largest member */
  lc_list_push(&frame->state->handles, &box->handle->link);
  frame->state->handle_count++;
  frame->context->pressed |= lc_is_crowded(frame->state);
  return box->handle;
}

lc_array *lc_push_array(lc_frame *frame) {
  lc_handle *handle = lc_push_handle(frame, LC_ARRAY);
  return handle ? &handle->array : NULL;
}

static void close_handle(lc_state *state, lc_handle *handle) {
  switch (handle->type) {
  case LC_ARRAY: lc_array_close(&handle->array); break;
  case LC_POINTERS: lc_pointers_close(&handle->pointers); break;
  case LC_KERNEL: lc_kernel_drop(handle->kernel); break;
  case LC_GRAPH: lc_graph_close(handle->graph); break;
  default: break;
  }
  lc_give_spare(&state->spare_handles, handle);
}

void lc_close_box(lc_box *box) {
  lc_state *state = box->state;
  if (!box->handle || state->closed) return;
  if (--state->handle_count < state->handles_kept) state->handles_kept = state->handle_count;
  lc_list_remove(&box->handle->link);
  close_handle(state, box->handle);
  box->handle = NULL;
}

void lc_close_handles(lc_state *state) {
  for (lc_link *link = state->handles.next, *next; link != &state->handles; link = next) {
    next = link->next;
    close_handle(state, LC_MEMBER(lc_handle, link, link));
  }
  lc_free_spares(&state->spare_handles);
}

/* Unlike `free`, this leaves an array's memory to its views. */
static int finalize(lua_State *L) {
  lc_box *box = lc_to_box(&(lc_frame){L, lua_touserdata(L, lua_upvalueindex(1))}, 1);
  if (box) lc_close_box(box);
  return 0;
}

static int free_now(lc_frame *frame) {
  lc_box *box = lc_to_box(frame, 1);
  if (!box) return lc_results(lc_expected(frame, 1, "array"), 0);
  if (box->handle && box->type == LC_ARRAY) lc_array_free(&box->handle->array);
  lc_close_box(box);
  if (box->type == LC_GRAPH) { /* lets go of its results */
    lua_pushnil(frame->L);
    lua_setiuservalue(frame->L, 1, 1);
  }
  return 0;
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

void lc_open_handles(lua_State *L) {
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

  enum { FREEABLE = LC_ON(LC_FUNCTION) - 1 };
  static const lc_function functions[] = {
      {"free", free_now, 1, FREEABLE},
      {"__close", free_now, 1, FREEABLE},
      {"type", type, 1, LC_PUBLIC},
      {"scopes", scopes, 0, LC_PRIVATE},
  };
  LC_DEFINE(L, functions);
}
