#include "binding/runtime/handle.h"

#include "binding/runtime/collector.h"

/* cuda.scope keeps a set for each thread that is inside one. A finalizer is inside none. */
static void join_scope(lua_State *L) {
  lc_push_user_value(L, LC_SCOPES);
  lua_pushthread(L);
  if (lua_rawget(L, -2) == LUA_TTABLE && lua_gc(L, LUA_GCISRUNNING) >= 0) {
    lua_pushvalue(L, -3);
    lua_pushboolean(L, true);
    lua_rawset(L, -3);
  }
  lua_pop(L, 2);
}

static inline lc_handle *push(lc_frame *frame, lc_type type, bool is_held) {
#define USER_VALUES(id, name, description, user_values) user_values,
  static const int user_values[] = {LC_TYPES(USER_VALUES)};
  lua_State *L = frame->L;
  lc_box *box = lua_newuserdatauv(L, sizeof *box, user_values[type]);
  *box = (lc_box){frame->state, NULL, type};
  if (type == LC_ARRAY) lua_pushvalue(L, LC_ARRAY_METATABLE);
  else lc_push_user_value(L, LC_METATABLES + (int)type);
  lua_setmetatable(L, -2);
  if (type == LC_ARRAY && frame->state->has_scopes && !is_held) join_scope(L);
  frame->made = box;
  box->handle = lc_free_list_pop(frame->error, &frame->state->free_handles, sizeof *box->handle);
  if (!box->handle) return NULL;
  box->handle->type = type;
  box->handle->number = ++frame->state->handles_made;
  box->handle->is_intermediate = frame->state->nesting.outer && type == LC_ARRAY && !is_held;
  box->handle->is_held = is_held;
  box->handle->is_number = false;
  box->handle->holds = 0;
  box->handle->key = 0;
  if (type == LC_ARRAY) lc_array_init(&box->handle->array);
  else box->handle->pointers = (lc_pointers){0}; /* the largest member */
  lc_list_push(&frame->state->handles, &box->handle->link);
  frame->state->handle_count++;
  frame->context->pressed |= lc_is_crowded(frame->state);
  return box->handle;
}

lc_handle *lc_push_handle(lc_frame *frame, lc_type type) { return push(frame, type, false); }
lc_handle *lc_push_held(lc_frame *frame) { return push(frame, LC_ARRAY, true); }

lc_array *lc_push_array(lc_frame *frame) {
  lc_handle *handle = push(frame, LC_ARRAY, false);
  return handle ? &handle->array : NULL;
}

static void close_handle(lc_state *state, lc_handle *handle) {
  switch (handle->type) {
  case LC_ARRAY: lc_close_array_of(handle); break;
  case LC_POINTERS: lc_pointers_close(&handle->pointers); break;
  case LC_KERNEL: lc_kernel_close(handle->kernel); break;
  case LC_MODULE: lc_counted_drop((lc_counted *)handle->module); break;
  case LC_GRAPH: lc_graph_close(handle->graph); break;
  case LC_EVENT: lc_event_close(handle->event); break;
  case LC_COMMUNICATOR: lc_group_close(handle->group, &state->context); break;
  default: break;
  }
  lc_free_list_push(&state->free_handles, handle);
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
  lc_free_list_clear(&state->free_handles);
}
