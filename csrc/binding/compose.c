/* Operations that are written in Lua. Each runs as if under cuda.fuse, on the device of its first
   array, and leaves no intermediate behind for the collector. */
#include "binding/results.h"
#include "binding/topics.h"

enum { BODY = 3, NAME }; /* upvalues, after those that every function has */

static lc_device *first_device(lc_frame *frame) {
  lua_State *L = frame->L;
  for (int index = 1; index <= lua_gettop(L); index++) {
    const lc_array *array = lc_to_array(frame, index);
    if (lua_istable(L, index)) {
      lua_rawgeti(L, index, 1);
      array = lc_to_array(frame, -1);
      lua_pop(L, 1);
    }
    if (array) return lc_device_of(array);
  }
  return NULL;
}

static bool spare(lc_handle *handle) {
  handle->is_intermediate = false;
  return true;
}

/* A result that is the last view of an intermediate then owns its memory. */
static void close_intermediates(lc_state *state, uint64_t last_handle, uint64_t last_buffer) {
  for (int closing = 1; closing >= 0; closing--) {
    for (lc_link *link = state->handles.next; link != &state->handles; link = link->next) {
      lc_handle *handle = LC_MEMBER(lc_handle, link, link);
      if (handle->number <= last_handle) break;
      lc_buffer *buffer = handle->type == LC_ARRAY ? handle->array.buffer : NULL;
      if (handle->is_intermediate) lc_array_close(&handle->array);
      else if (buffer && !closing)
        handle->array.owner |= buffer->references == 1 && buffer->serial > last_buffer;
    }
  }
}

static int run(lua_State *L) {
  lc_frame frame = lc_frame_of(L);
  lc_state *state = frame.state;
  lc_device *device = first_device(&frame), *current = frame.context->current;
  const char *outer = state->composing;
  lua_State *fusing = state->fusing;
  uint64_t made = state->handles_made, serial = frame.context->serial;
  /* Results are to be from 2 up. */
  for (int i = 0; i < 2; i++) {
    lua_pushvalue(L, lua_upvalueindex(BODY));
    lua_insert(L, 1);
  }
  if (device) frame.context->current = device;
  if (!outer) state->composing = lua_tostring(L, lua_upvalueindex(NAME));
  if (!outer) state->collector_state = lua_gc(L, LUA_GCISRUNNING);
  state->fusing = L;
  int status = lua_pcall(L, lua_gettop(L) - 2, LUA_MULTRET, 0);
  state->fusing = fusing;
  state->composing = outer;
  if (device) frame.context->current = current;

  luaL_checkstack(L, LUA_MINSTACK, NULL);
  if (!outer && status == LUA_OK) lc_visit_results(&frame, spare);
  if (!outer) close_intermediates(state, made, serial);
  if (status != LUA_OK) return lua_error(L);
  return fusing == L ? lua_gettop(L) - 1 : lc_attempt(&frame, lc_claim_results);
}

/* (name, function) */
static int compose(lc_frame *frame) {
  lua_State *L = frame->L;
  lua_pushvalue(L, lua_upvalueindex(1));
  *(lc_function *)lua_newuserdatauv(L, sizeof(lc_function), 0) =
      (lc_function){luaL_checkstring(L, 1)};
  lua_pushvalue(L, 2);
  lua_pushvalue(L, 1);
  lua_pushcclosure(L, run, NAME);
  return 1;
}

static int forms(lc_frame *frame) {
  lc_push_user_value(frame->L, LC_FURTHER_FORMS);
  lc_push_user_value(frame->L, LC_COMPLEX_FORMS);
  lc_push_user_value(frame->L, LC_JAGGED_FORMS);
  return 3;
}

void lc_open_compose(lua_State *L) {
  static const lc_function functions[] = {{"compose", compose, 2, LC_PRIVATE},
                                          {"forms", forms, 0, LC_PRIVATE}};
  LC_DEFINE(L, functions);
}
