#include "binding/entry.h"

#include <string.h>

#include "binding/collector.h"
#include "binding/handle.h"
#include "binding/sites.h"
#include "program/window.h"

/* As luaL_argerror does, a method call does not count its object. */
static void push_cause(lc_frame *frame, const char *name, const lc_error *error) {
  lua_State *L = frame->L;
  lua_Debug self;
  int called = lc_find_caller(frame, &self) - 1;
  bool is_method = lua_getstack(L, called, &self) && lua_getinfo(L, "n", &self) &&
                   strcmp(self.namewhat, "method") == 0 && strcmp(self.name, name) == 0;
  if (error->argument == 0 || name[0] == '_') lua_pushstring(L, error->message);
  else if (is_method && error->argument == 1)
    lua_pushfstring(L, "calling '%s' on bad self (%s)", name, error->message);
  else
    lua_pushfstring(L, "bad argument #%d to '%s' (%s)", error->argument - is_method, name,
                    error->message);
}

static const char *name_of(const lc_function *function) {
  return function->called ? function->called : function->name;
}

int lc_raise(lc_frame *frame) {
  lua_State *L = frame->L;
  const lc_function *function = frame->function;
  lc_error error = *frame->error; /* a finalizer may fail too, meanwhile */
  char site[LC_SITE_BYTES];
  lc_name_caller(frame, site, sizeof site);
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  lua_pushfstring(L, "%s%s", site, site[0] ? ": " : "");
  if (frame->state->composing && error.argument > 0 && function->body)
    lua_pushfstring(L, "bad argument to '%s' (%s)", frame->state->composing, error.message);
  else push_cause(frame, name_of(function), &error);
  if (error.out_of_memory && frame->context->tracing) lc_push_largest_sites(frame);
  else lua_pushliteral(L, "");
  lua_concat(L, 3);
  return lua_error(L);
}

static bool find_memory(lc_frame *frame) {
  bool found = lc_collect(frame);
  return lc_reclaim(frame->context, &found) && found;
}

/* Calls the form that Lua has for the function, if it has one, with the same arguments. */
static bool call_form(lc_frame *frame) {
  lua_State *L = frame->L;
  lc_push_user_value(L, frame->forms);
  if (lua_getfield(L, -1, name_of(frame->function)) == LUA_TNIL) {
    lua_pop(L, 2);
    return false;
  }
  lua_insert(L, 1);
  lua_pop(L, 1);
  lua_call(L, lua_gettop(L) - 1, LUA_MULTRET);
  return true;
}

int lc_attempt(lc_frame *frame, lc_body *body) {
  int top = lua_gettop(frame->L);
  for (bool collected = false;; collected = true) {
    if (frame->context->tracing)
      lc_name_caller(frame, frame->context->site, sizeof frame->context->site);
    frame->context->fusing = frame->state->fusing == frame->L;
    int results = body(frame);
    if (results != LC_FAILED) return results;
    if (frame->made) lc_close_box(frame->made);
    frame->made = NULL;
    frame->options.first = 0;
    lua_settop(frame->L, top);
    if (frame->forms && call_form(frame)) return lua_gettop(frame->L);
    if (collected || !frame->error->out_of_memory || !find_memory(frame)) return lc_raise(frame);
  }
}

static int enter(lua_State *L) {
  lc_frame frame = lc_frame_of(L);
  const lc_function *function = frame.function;
  if (function->surplus && !lua_isnoneornil(L, function->arity + 1)) {
    lc_fail_argument(frame.error, function->arity + 1, "one argument too many; %s",
                     function->surplus);
    return lc_raise(&frame);
  }
  if (function->arity != LC_VARIADIC) lua_settop(L, function->arity);
  if (frame.context->pressed) lc_relieve_pressure(&frame);
  return lc_attempt(&frame, function->body);
}

static void push_table_for(lua_State *L, int state, int place, const char *name) {
  if (place < LC_TYPE_COUNT) {
    lua_getiuservalue(L, state, (name[0] == '_' ? LC_METATABLES : LC_METHODS) + place);
    return;
  }
  lua_getiuservalue(L, state, LC_CORE_TABLE);
  if (LC_ON(place) == LC_PRIVATE) return;
  luaL_getsubtable(L, -1, "public");
  lua_remove(L, -2);
}

void lc_define(lua_State *L, const lc_function *functions, size_t count) {
  int state = lua_gettop(L);
  for (const lc_function *function = functions; function < functions + count; function++) {
    lua_pushvalue(L, state);
    *(lc_function *)lua_newuserdatauv(L, sizeof *function, 0) = *function;
    lua_pushcclosure(L, enter, 2);
    for (int place = 0; LC_ON(place) <= function->places; place++) {
      if (!(function->places & LC_ON(place))) continue;
      push_table_for(L, state, place, function->name);
      lua_pushvalue(L, state + 1);
      lua_setfield(L, -2, function->name);
      lua_pop(L, 1);
    }
    lua_pop(L, 1);
  }
}
