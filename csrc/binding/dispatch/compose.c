#include "binding/dispatch/compose.h"

#include "binding/args/checker.h"
#include "binding/dispatch/errors.h"
#include "binding/dispatch/results.h"
#include "binding/dispatch/trace.h"
#include "binding/runtime/collector.h"

const lc_array *lc_array_or_first_item(lc_frame *frame, int slot) {
  if (!lua_istable(frame->L, slot)) return lc_to_array(frame, slot);
  lua_rawgeti(frame->L, slot, 1);
  const lc_array *first = lc_to_array(frame, -1);
  lua_pop(frame->L, 1);
  return first;
}

static lc_device *first_device(lc_frame *frame) {
  for (int slot = 1; slot <= lua_gettop(frame->L); slot++) {
    const lc_array *array = lc_array_or_first_item(frame, slot);
    if (array && !lc_handle_of(array)->is_number) return lc_device_of(array);
  }
  return NULL;
}

static bool keep_result(lc_frame *frame, lc_handle *handle) {
  handle->is_intermediate = false;
  return true;
}

void lc_close_intermediates(lc_state *state, uint64_t last_handle, uint64_t last_buffer) {
  for (int closing = 1; closing >= 0; closing--) {
    for (lc_link *link = state->handles.next; link != &state->handles; link = link->next) {
      lc_handle *handle = LC_MEMBER(lc_handle, link, link);
      if (handle->number <= last_handle) break;
      lc_buffer *buffer = handle->type == LC_ARRAY ? handle->array.buffer : NULL;
      if (handle->is_held || handle->holds) continue;
      if (handle->is_intermediate) lc_close_array_of(handle);
      else if (buffer && !closing) lc_own_if_last(&handle->array, last_buffer);
    }
  }
}

static int all_results(lua_State *L, int status, lua_KContext context) { return lua_gettop(L); }

int lc_tail_call(lua_State *L) {
  lua_insert(L, 1);
  lua_callk(L, lua_gettop(L) - 1, LUA_MULTRET, 0, all_results);
  return lua_gettop(L);
}

/* Leaves a place before the arguments, so that the results are from 2 up. */
static int run_in_lua(lc_frame *frame, lc_form form, lc_trace *trace) {
  lua_State *L = frame->L;
  lc_state *state = frame->state;
  lc_device *device = first_device(frame), *current = frame->context->current;
  if (!trace) lua_pushnil(L);
  lua_getiuservalue(L, lua_upvalueindex(2), (int)form);
  lua_rotate(L, 1, 2);
  lc_nesting before = state->nesting;
  uint64_t made = state->handles_made, serial = frame->context->serial;
  state->nesting.fusing = L;
  state->nesting.inner = frame;
  if (!before.outer)
    state->nesting = (lc_nesting){
        L, frame, frame, current, NULL, before.ignores_tapes, lua_gc(L, LUA_GCISRUNNING)};
  if (trace) state->nesting.trace = trace;
  if (device) frame->context->current = device;
  int status = lua_pcall(L, lua_gettop(L) - 2, LUA_MULTRET, 0);
  state->nesting = before;
  if (device) frame->context->current = current;

  luaL_checkstack(L, LUA_MINSTACK, NULL);
  if (!before.outer && status == LUA_OK) lc_visit_results(frame, keep_result);
  if (!before.outer) lc_close_intermediates(state, made, serial);
  if (status != LUA_OK) return lc_spoil_trace(frame), lua_error(L);
  if (trace) lc_keep_trace(frame);
  return before.fusing == L ? lua_gettop(L) - 1 : lc_attempt(frame, lc_claim_results);
}

static int run_and_link(lc_frame *frame) {
  lua_State *L = frame->L;
  int count = frame->function->signature.count;
  lua_settop(L, count);
  if (frame->context->pressed) lc_relieve_pressure(frame);
  lc_attempt(frame, frame->function->row.body);
  lc_normalize_arguments(frame);
  lua_getiuservalue(L, lua_upvalueindex(2), LC_LINK_FORM);
  lua_pushvalue(L, -2);
  lua_rotate(L, 1, 3);
  lua_call(L, count + 1, 0);
  return lc_attempt(frame, lc_claim_result);
}

int lc_run_form(lc_frame *frame, lc_form form) {
  lua_State *L = frame->L;
  if (form == LC_LINK_FORM) return run_and_link(frame);
  if (form == LC_PLAIN_FORM) {
    lc_spoil_trace(frame);
    lc_normalize_arguments(frame);
    lua_getiuservalue(L, lua_upvalueindex(2), (int)form);
    return lc_tail_call(L);
  }
  if (!frame->function->signature.has_rest) lua_settop(L, frame->function->signature.count);
  lc_trace_status status = lc_push_trace(frame, form);
  if (status != LC_TRACED) {
    lc_normalize_arguments(frame);
    return run_in_lua(frame, form, status == LC_TO_BE_TRACED ? lua_touserdata(L, -1) : NULL);
  }
  if (frame->context->pressed) lc_relieve_pressure(frame);
  return lc_attempt(frame, lc_run_trace);
}
