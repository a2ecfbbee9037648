#include "binding/runtime/interrupt.h"

#include "binding/runtime/collector.h"
#include "fusion/window.h"

#define EVERY_EVENT (LUA_MASKCALL | LUA_MASKRET | LUA_MASKLINE | LUA_MASKCOUNT)
/* Stopping a write half-way loses the array, so work that is nearly done gets this long to
   finish. */
#define SECONDS_OF_GRACE 0.5

typedef struct {
  lua_State *main;
  lua_Hook earlier;
  double noticed;        /* when this call first saw the interrupt, or 0 */
  bool has_stopped_work; /* since the last call began */
} watcher;

static bool is_due(void *argument, bool loses_nothing) {
  watcher *self = argument;
  if (lua_gethookmask(self->main) != EVERY_EVENT || lua_gethookcount(self->main) != 1 ||
      lua_gethook(self->main) == self->earlier)
    return false;
  if (self->noticed == 0) self->noticed = lc_seconds();
  return loses_nothing || lc_seconds() - self->noticed >= SECONDS_OF_GRACE;
}

void lc_open_interrupts(lua_State *L) {
  lc_state *state = lua_touserdata(L, -1);
  watcher *self = lua_newuserdatauv(L, sizeof *self, 0);
  lua_rawsetp(L, LUA_REGISTRYINDEX, self);
  lua_rawgeti(L, LUA_REGISTRYINDEX, LUA_RIDX_MAINTHREAD);
  *self = (watcher){lua_tothread(L, -1), lua_gethook(lua_tothread(L, -1))};
  lua_pop(L, 1);
  state->context.interrupt = (lc_interrupt){is_due, self};
}

/* Work is normally done even if its result was dropped. What the user stopped would then start
   again. */
static void cancel_dropped_work(lc_frame *frame) {
  lc_collect(frame);
  for (lc_device *device = frame->context->devices; device; device = device->next) {
    for (int i = device->pending->count - 1; device->backend->is_host && i >= 0; i--) {
      lc_expression *expression = device->pending->window[i];
      if (lc_is_dead(expression->result) && !lc_is_used(expression->result)) lc_forget(expression);
    }
    lc_tidy_window(device);
  }
}

/* While a coroutine runs, the main thread's hook has had no chance to, and may be an interrupt. */
void lc_watch_for_interrupt(lc_frame *frame) {
  watcher *self = frame->context->interrupt.argument;
  if (frame->L == self->main) self->earlier = lua_gethook(self->main);
  self->noticed = 0;
  if (!self->has_stopped_work) return;
  self->has_stopped_work = false;
  cancel_dropped_work(frame);
}

static int do_nothing(lua_State *L) { return 0; }

void lc_deliver_interrupt(const lc_frame *frame) {
  watcher *self = frame->context->interrupt.argument;
  lua_State *L = frame->L;
  lua_Hook hook = lua_gethook(self->main);
  self->has_stopped_work = true;
  luaL_checkstack(L, 1, NULL);
  lua_sethook(self->main, NULL, 0, 0);
  lua_sethook(L, hook, EVERY_EVENT, 1);
  lua_pushcfunction(L, do_nothing);
  lua_call(L, 0, 0);
}
