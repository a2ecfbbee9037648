#include "binding/dispatch/results.h"

#include "binding/runtime/tracking.h"
#include "fusion/window.h"

static bool visit_at(lc_frame *frame, int index, lc_visitor *visit) {
  return !lc_to_array(frame, index) || visit(frame, lc_to_box(frame, index)->handle);
}

bool lc_visit_results(lc_frame *frame, lc_visitor *visit) {
  lua_State *L = frame->L;
  for (int index = 2, top = lua_gettop(L); index <= top; index++) {
    if (!visit_at(frame, index, visit)) return false;
    if (!lua_istable(L, index)) continue;
    for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1))
      if (!visit_at(frame, -1, visit)) return false;
  }
  return true;
}

/* A tracked value stays transient until the function that is being differentiated ends. */
static bool claim(lc_frame *frame, lc_handle *handle) {
  return (lc_is_taping(frame->state) && frame->context->mode != LC_EAGER &&
          lc_is_tracked(frame, handle)) ||
         lc_claim(handle->array.buffer);
}

int lc_claim_results(lc_frame *frame) {
  return lc_results(lc_visit_results(frame, claim) && lc_perform_if_eager(frame->context),
                    lua_gettop(frame->L) - 1);
}

int lc_claim_result(lc_frame *frame) {
  return lc_results(frame->state->nesting.fusing == frame->L || visit_at(frame, 1, claim), 1);
}
