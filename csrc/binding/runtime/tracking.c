#include "binding/runtime/tracking.h"

/* Past these a list is left unread. No array can be made of it if there is one inside. */
#define DEEPEST (LC_MAX_DIMS + 2)
#define MOST_ENTRIES (1 << 26)

static bool has_node(lua_State *L, int64_t key) {
  lc_push_user_value(L, LC_TRACKED);
  bool found = lua_rawgeti(L, -1, key) == LUA_TTABLE;
  lua_pop(L, 2);
  return found;
}

bool lc_is_tracked(const lc_frame *frame, const lc_handle *handle) {
  return has_node(frame->L, lc_key_of(handle));
}

/* A pointer table or a graph may be older than the write that made a buffer tracked. */
static bool reaches_tracked(lua_State *L, const lc_handle *handle) {
  const lc_buffer *buffer;
  for (size_t i = 0; handle->type == LC_GRAPH && (buffer = lc_graph_buffer(handle->graph, i)); i++)
    if (has_node(L, (int64_t)buffer->serial)) return true;
  for (int64_t i = 0; handle->type == LC_POINTERS && i < handle->pointers.target_count; i++)
    if (has_node(L, (int64_t)handle->pointers.targets[i].buffer->serial)) return true;
  return false;
}

typedef struct {
  const lc_frame *frame;
  lc_tracked *found;
  int slot, entries_left;
} search;

static void look_at_handle(search *s, const lc_handle *handle) {
  const lc_state *state = s->frame->state;
  s->found->has_number |= handle->is_number;
  if (!(handle->type == LC_ARRAY ? lc_is_tracked(s->frame, handle)
                                 : reaches_tracked(s->frame->L, handle)))
    return;
  if (!s->found->slot) s->found->slot = s->slot;
  s->found->has_older |= state->context.recording && state->at_recording.open_tapes > 0 &&
                         handle->number <= state->at_recording.handles_made;
}

static void look_at(search *s, int index, int depth) {
  lua_State *L = s->frame->L;
  const lc_box *box = lc_to_box(s->frame, index);
  if (box && lc_is_open(box)) look_at_handle(s, box->handle);
  if (!lua_istable(L, index)) return;
  if (depth == DEEPEST) s->entries_left = 0;
  int top = lua_gettop(L);
  for (lua_pushnil(L); s->entries_left-- > 0 && lua_next(L, index); lua_pop(L, 1))
    if (lua_type(L, -1) != LUA_TNUMBER) look_at(s, top + 2, depth + 1);
  lua_settop(L, top);
}

void lc_find_tracked(const lc_frame *frame, int slot, lc_tracked *found) {
  if (lua_istable(frame->L, slot)) luaL_checkstack(frame->L, 2 * DEEPEST + LUA_MINSTACK, NULL);
  look_at(&(search){frame, found, slot, MOST_ENTRIES}, slot, 0);
}

void lc_pass_on_marks(lc_handle *view, const lc_handle *source) {
  view->is_number = source->is_number && view->array.shape.ndim == 0;
  if (!source->key || view->array.buffer != source->array.buffer) return;
  view->key = source->key;
  lc_snapshot_join(&view->snapshot);
}
