/* cuda.fuse. While the function runs, the values that its thread makes are transient: they get no
   memory, and are computed only for another's sake. Its results then become ordinary. */
#include "binding/args/table_path.h"
#include "binding/dispatch/compose.h"
#include "binding/dispatch/errors.h"
#include "binding/dispatch/results.h"
#include "binding/openers.h"
#include "binding/runtime/tracking.h"
#include "ops/elementwise.h"

static int fuse(lc_frame *frame) {
  if (!lc_push_handle(frame, LC_FUNCTION)) return LC_FAILED;
  lua_pushvalue(frame->L, 1);
  lua_setiuservalue(frame->L, -2, 1);
  return 1;
}

/* Borrows the one array, or those of the list, that `into` was given. Returns how many, or 0. */
static int get_outs(lc_frame *frame, lc_array *outs) {
  lua_State *L = frame->L;
  if (!lua_istable(L, 2)) {
    const lc_array *out = lc_get_array(frame, 2);
    if (out) *outs = *out;
    return out != NULL;
  }
  lc_path path = {frame, 2};
  int64_t count;
  if (!lc_measure_list(&path, "list of arrays", &count)) return 0;
  if (count < 1 || count > LC_MAX_WRITES)
    return lc_refuse(frame, 2, "1 to %d arrays expected", LC_MAX_WRITES);
  path.depth = 1;
  for (int i = 0; i < count; i++) {
    lua_rawgeti(L, 2, path.keys[0] = i + 1);
    const lc_array *out = lc_to_array(frame, -1);
    if (!out) return lc_expected_at(&path, "array");
    outs[i] = *out;
    lua_pop(L, 1);
  }
  return (int)count;
}

static int store_results(lc_frame *frame) {
  lc_array outs[LC_MAX_WRITES];
  lc_input results[LC_MAX_WRITES];
  int count = get_outs(frame, outs);
  for (int i = 0; i < count; i++) {
    if (lc_get_input(frame, 3 + i, &results[i])) continue;
    const char *found = lc_describe(frame, 3 + i);
    if (count == 1) lc_fail(frame->error, "the function returned %s, not an array", found);
    else lc_fail(frame->error, "the function's result %d is %s, not an array", i + 1, found);
    return LC_FAILED;
  }
  bool ok = count > 0 &&
            ((count == 1 ? lc_assign(outs, *results) : lc_assign_all(outs, results, count)) ||
             lc_at_argument(frame->error, 2));
  return lc_results(ok, 0);
}

static int check_outs(lc_frame *frame) {
  lc_array outs[LC_MAX_WRITES];
  return lc_results(get_outs(frame, outs), 0);
}

static bool has_tracked(const lc_frame *frame) {
  lc_tracked found = {0};
  for (int slot = 2; slot <= lua_gettop(frame->L); slot++) lc_find_tracked(frame, slot, &found);
  return found.slot;
}

static int finish(lua_State *L, int status, lua_KContext nested) {
  lc_frame frame = lc_frame_of(L);
  frame.state->nesting.fusing = nested ? L : NULL;
  if (status != LUA_OK && status != LUA_YIELD) return lua_error(L);
  luaL_checkstack(L, LC_MAX_WRITES + LUA_MINSTACK, NULL);
  if (frame.function->row.variant == 1)
    return nested ? lua_gettop(L) - 1 : lc_attempt(&frame, lc_claim_results);

  lua_settop(L, 2 + LC_MAX_WRITES);
  if (lc_is_taping(frame.state) && has_tracked(&frame)) {
    lc_attempt(&frame, check_outs);
    lua_getiuservalue(L, lua_upvalueindex(2), LC_RULE_FORM);
    return lc_tail_call(L);
  }
  lc_attempt(&frame, store_results);
  lua_settop(L, 2);
  return 1;
}

/* The variant is how many arguments come before the function's own. */
static int call(lc_frame *frame) {
  lua_State *L = frame->L;
  lc_array outs[LC_MAX_WRITES];
  int own = frame->function->row.variant;
  if (own == 2 && !get_outs(frame, outs)) return LC_FAILED;
  lua_getiuservalue(L, 1, 1);
  lua_insert(L, own + 1);
  bool nested = frame->state->nesting.fusing == L;
  frame->state->nesting.fusing = L;
  return finish(L, lua_pcallk(L, lua_gettop(L) - own - 1, LUA_MULTRET, 0, nested, finish), nested);
}

void lc_open_fuse(lua_State *L) {
  static const lc_definition functions[] = {
      {"cuda.fuse(fn: callable)", fuse},
      {":__call(f: fused, ...: any)", call, 1, .takes_tracked = true},
      {":into(f: fused, out: array|list, ...: any)", call, 2, .takes_tracked = true},
  };
  LC_DEFINE(L, functions);
}
