#include "binding/dispatch/errors.h"

#include <string.h>

#include "binding/dispatch/trace.h"
#include "binding/runtime/allocation_sites.h"
#include "binding/runtime/collector.h"
#include "binding/runtime/handle.h"
#include "binding/runtime/interrupt.h"
#include "device/profiler.h"
#include "fusion/window.h"

/* The script did not write its name. */
static bool is_unseen(const lc_function *function) {
  return function->name[0] == '_' || lc_spells(function->signature.table, "core", 4);
}

/* As luaL_argerror does, a method call does not count its object. */
static void push_cause(lc_frame *frame, const char *name, const lc_error *error) {
  lua_State *L = frame->L;
  lua_Debug self;
  int called = lc_find_caller(frame, &self) - 1;
  bool is_method = lua_getstack(L, called, &self) && lua_getinfo(L, "n", &self) &&
                   strcmp(self.namewhat, "method") == 0 && strcmp(self.name, name) == 0;
  if (error->argument == 0 || is_unseen(frame->function)) lua_pushstring(L, error->message);
  else if (is_method && error->argument == 1)
    lua_pushfstring(L, "calling '%s' on bad self (%s)", name, error->message);
  else
    lua_pushfstring(L, "bad argument #%d to '%s' (%s)", error->argument - is_method, name,
                    error->message);
}

int lc_raise(lc_frame *frame) {
  lua_State *L = frame->L;
  const lc_frame *outer = frame->state->nesting.outer;
  lc_error error = *frame->error; /* a finalizer may fail too, meanwhile */
  lc_spoil_trace(frame);
  if (error.interrupted) lc_deliver_interrupt(frame);
  char site[LC_SITE_BYTES];
  lc_name_caller(frame, site, sizeof site);
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  lua_pushfstring(L, "%s%s", site, site[0] ? ": " : "");
  if (outer && outer != frame && is_unseen(outer->function)) lua_pushstring(L, error.message);
  else if (outer && outer != frame && error.argument > 0)
    lua_pushfstring(L, "bad argument to '%s' (%s)", outer->function->name, error.message);
  else push_cause(frame, frame->function->name, &error);
  if (error.out_of_memory && frame->context->tracing) lc_push_largest_sites(frame);
  else lua_pushliteral(L, "");
  lua_concat(L, 3);
  return lua_error(L);
}

static bool find_memory(lc_frame *frame) {
  bool found = lc_collect(frame);
  return lc_reclaim(frame->context, &found) && found;
}

static void note_site(lc_frame *frame) {
  lc_context *context = frame->context;
  lua_Debug level;
  if (context->tracing) lc_name_caller(frame, context->site, sizeof context->site);
  if (context->profiler && lc_find_caller(frame, &level))
    lc_profile_line(context, level.short_src, level.currentline);
}

int lc_attempt(lc_frame *frame, lc_body *body) {
  int top = lua_gettop(frame->L);
  for (bool collected = false;; collected = true) {
    if (frame->context->tracing || frame->context->profiler) note_site(frame);
    frame->context->fusing = frame->state->nesting.fusing == frame->L ||
                             (frame->has_tracked && frame->context->mode != LC_EAGER);
    int results = body(frame);
    if (results != LC_FAILED) return results;
    if (frame->made) lc_close_box(frame->made);
    frame->made = NULL;
    lua_settop(frame->L, top);
    if (collected || !frame->error->out_of_memory || !find_memory(frame)) return lc_raise(frame);
  }
}
