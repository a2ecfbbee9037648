/* Defining functions, from C and from Lua, and the checks that those in Lua make themselves. */
#include <stdio.h>
#include <string.h>

#include "binding/args/checker.h"
#include "binding/args/read_argument.h"
#include "binding/dispatch/call_primitive.h"
#include "binding/dispatch/errors.h"
#include "binding/openers.h"

static void push_table(lua_State *L, int state, lc_words name) {
  lua_getiuservalue(L, state, LC_CORE_TABLE);
  if (lc_spells(name, "core", 4)) return;
  luaL_getsubtable(L, -1, "public");
  if (lc_spells(name, "cuda", 4)) return;
  const char *key = lua_pushlstring(L, name.start, (size_t)name.length);
  luaL_getsubtable(L, -2, key);
}

static void push_entry(lua_State *L, int state, int function, lua_CFunction entry) {
  lua_pushvalue(L, state);
  lua_pushvalue(L, function);
  lua_getiuservalue(L, state, LC_METATABLES + LC_ARRAY);
  lua_pushcclosure(L, entry, 3);
}

/* Pops the function into the methods of these types, or for a name with "__" their metatables. */
static void set_methods(lua_State *L, int state, unsigned types, const char *name) {
  for (int type = 0; type < LC_TYPE_COUNT; type++) {
    if (!(types & LC_ON(type))) continue;
    lua_getiuservalue(L, state, (name[0] == '_' ? LC_METATABLES : LC_METHODS) + type);
    lua_pushvalue(L, -2);
    lua_setfield(L, -2, name);
    lua_pop(L, 1);
  }
  lua_pop(L, 1);
}

/* Replaces the signature on top of the stack with the lc_function. */
static lc_function *define(lua_State *L, int state, lc_definition row) {
  lc_function parsed = {row, lua_touserdata(L, state)};
  const lc_signature *signature = &parsed.signature;
  if (!lc_parse_signature(parsed.row.signature = lua_tostring(L, -1), &parsed.signature))
    luaL_error(L, "malformed signature: %s", parsed.row.signature);
  snprintf(parsed.name, sizeof parsed.name, "%.*s", signature->name.length, signature->name.start);
  const lc_formal *last = &signature->formals[lc_max(signature->positional - 1, 0)];
  parsed.has_early_dtype = signature->positional > 1 && last->rule == LC_DTYPE_RULE &&
                           last[-1].optional && !(last[-1].classes & LC_ON(LC_STRING_CLASS));
  for (int i = 0; i < signature->count; i++) {
    parsed.converts |= signature->formals[i].conversion != LC_AS_IS;
    if (lc_spells(signature->formals[i].name, "out", 3)) parsed.out_slot = i + 1;
  }
  parsed.reads_slots = !row.primitive || parsed.converts;
  size_t size = (size_t)((const char *)&signature->formals[signature->count + 1] - (char *)&parsed);
  lc_function *function = memcpy(lua_newuserdatauv(L, size, LC_SIGNATURE_TEXT), &parsed, size);
  lua_insert(L, -2);
  lua_setiuservalue(L, -2, LC_SIGNATURE_TEXT);
  int top = lua_gettop(L);
  push_entry(L, state, top, row.entry ? row.entry : lc_enter);
  if (signature->table.length > 0) {
    push_table(L, state, signature->table);
    lua_pushvalue(L, top + 1);
    lua_setfield(L, -2, parsed.name);
    lua_settop(L, top + 1);
  }
  set_methods(L, state, signature->is_method ? signature->formals->classes : 0, parsed.name);
  if (row.metamethod) {
    push_entry(L, state, top, lc_enter_operator);
    set_methods(L, state, LC_ON(LC_ARRAY), row.metamethod);
  }
  return function;
}

void lc_define(lua_State *L, const lc_definition *rows, size_t count) {
  int state = lua_gettop(L);
  for (size_t i = 0; i < count; i++) {
    lua_pushstring(L, rows[i].signature);
    define(L, state, rows[i]);
    lua_settop(L, state);
  }
}

static void define_primitives(lua_State *L) {
  static const lc_definition extras[LC_OP_COUNT] = {
      [LC_ADD].metamethod = "__add",
      [LC_SUB].metamethod = "__sub",
      [LC_MUL].metamethod = "__mul",
      [LC_DIV].metamethod = "__div",
      [LC_IDIV].metamethod = "__idiv",
      [LC_MOD].metamethod = "__mod",
      [LC_POW].metamethod = "__pow",
      [LC_NEG].metamethod = "__unm",
      [LC_BAND].metamethod = "__band",
      [LC_BOR].metamethod = "__bor",
      [LC_BXOR].metamethod = "__bxor",
      [LC_BNOT].metamethod = "__bnot",
      [LC_SHL].metamethod = "__shl",
      [LC_SHR].metamethod = "__shr",
      [LC_ROUND].hint = "for 2 digits, write (a * 100):round() / 100",
      [LC_ATAN].hint = "for the angle of a point, write cuda.atan2(y, x)",
      [LC_LOG].hint = "for another base, write cuda.log(a) / cuda.log(base)",
      [LC_MINIMUM].hint = "for three operands, write a:minimum(b):minimum(c)",
      [LC_MAXIMUM].hint = "for three operands, write a:maximum(b):maximum(c)",
      [LC_HYPOT].hint = "for three operands, write a:hypot(b):hypot(c)",
  };
  for (const lc_primitive *primitive = lc_primitives; primitive->signature; primitive++) {
    lc_definition row =
        primitive->kind == LC_ELEMENTWISE ? extras[primitive->variant] : (lc_definition){0};
    row.signature = primitive->signature;
    row.body = lc_call_primitive;
    row.primitive = primitive;
    lc_define(L, &row, 1);
  }
}

/* The kind of a function that is a primitive. */
static int primitive_kind(lc_frame *frame) {
  static const char *const kinds[] = {"computation", "elementwise", "reduction", "view", "write"};
  bool is_ours = lua_tocfunction(frame->L, 1) == lc_enter && lua_getupvalue(frame->L, 1, 2);
  const lc_primitive *primitive =
      is_ours ? ((const lc_function *)lua_touserdata(frame->L, -1))->row.primitive : NULL;
  lua_pushstring(frame->L, primitive ? kinds[primitive->kind] : NULL);
  return 1;
}

/* Gives a body in Lua to a new function, or to one that there is. */
static int define_form(lc_frame *frame) {
  lua_State *L = frame->L;
  lc_form form = (lc_form)(LC_FALLBACK_FORM + lc_integer_at(frame, 2, 0));
  lua_pushvalue(L, 1);
  if (lua_isfunction(L, 1)) lua_getupvalue(L, 1, 2);
  else define(L, lua_upvalueindex(1), (lc_definition){0});
  ((lc_function *)lua_touserdata(L, -1))->forms |= LC_ON(form);
  lua_pushvalue(L, 3);
  lua_setiuservalue(L, -2, (int)form);
  return 0;
}

/* The composed operation that is running, whose slots the next two name. */
static lc_frame *running(lc_frame *frame) {
  const lc_frame *inner = frame->state->nesting.inner;
  return inner && inner->L == frame->L ? (lc_frame *)inner : frame;
}

static int refuse(lc_frame *frame) {
  lc_refuse(running(frame), (int)lc_integer_at(frame, 1, 0), "%s", lua_tostring(frame->L, 2));
  return lc_raise(running(frame));
}

/* For what an argument holds. Gives the value as a body would get it. */
static int check(lc_frame *frame) {
  if (!lc_check_type(running(frame), (int)lc_integer_at(frame, 1, 0), 2, lua_tostring(frame->L, 3),
                     &(lc_argument){0}))
    return lc_raise(running(frame));
  lua_settop(frame->L, 2);
  return 1;
}

void lc_open_define(lua_State *L) {
  static const lc_definition functions[] = {
      {"core.define(signature: string|function, form: "
       "'fallback'|'jagged'|'complex'|'plain'|'rule'|'link', "
       "body: function)",
       define_form},
      {"core.primitive_kind(fn: any)", primitive_kind},
      {"core.refuse(slot: count, cause: bytes)", refuse},
      {"core.check(slot: count, value: any, type: string)", check, .is_pure = true},
  };
  LC_DEFINE(L, functions);
  define_primitives(L);
}
