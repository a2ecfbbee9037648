#include "binding/args/options.h"

#include <string.h>

#include "binding/args/hints.h"
#include "binding/args/read_argument.h"

#define LONGEST_CHAIN 100

static bool holds_options(lua_State *L, int index, const lc_formal *formal) {
  if (!lua_istable(L, index)) return false;
  bool is_list = lua_rawgeti(L, index, 1) != LUA_TNIL;
  lua_pop(L, 1);
  return !is_list && !(formal->classes & LC_ON(LC_COMPLEX_CLASS) && lc_is_complex_value(L, index));
}

bool lc_find_options(lc_frame *frame, int given) {
  lua_State *L = frame->L;
  const lc_signature *signature = &frame->function->signature;
  int own = signature->positional + 1;
  for (int index = 1; index < own && index <= given && !frame->options_at; index++) {
    const lc_formal *formal = &signature->formals[index - 1];
    if (formal->optional && holds_options(L, index, formal)) frame->options_at = index;
  }
  if (signature->options_follow_rest) {
    while (given >= own && lua_isnil(L, given)) given--;
    if (given >= own && holds_options(L, given, &signature->formals[signature->count]))
      frame->options_at = given;
  }
  if (frame->options_at || signature->has_rest || given < own || lua_isnil(L, own)) return true;
  frame->options_at = own;
  return lua_istable(L, own) ||
         lc_fail_argument(frame->error, lc_options_position(frame),
                          "table of options {%s} expected, got %s%s",
                          lc_options_text(signature).text, lc_describe(frame, own),
                          lc_hint_for(frame, own, own).text);
}

static bool refuse_key(lc_frame *frame, const char *key) {
  lc_text known = lc_options_text(&frame->function->signature);
  int position = lc_options_position(frame);
  if (!key)
    return lc_fail_argument(frame->error, position, "options go by name; use %s", known.text);
  return lc_fail_argument(frame->error, position, "unknown option '%.40s'; use %s%s", key,
                          known.text, lc_hint_for_option(key).text);
}

/* Pops the value, which is not nil, into the slot, unless a nearer table has given that one. */
static inline bool take_option(lc_frame *frame, int slot) {
  lua_State *L = frame->L;
  if (frame->named >> slot & 1) {
    lua_pop(L, 1);
    return true;
  }
  lc_words name = frame->function->signature.formals[slot - 1].name;
  if (slot <= frame->function->signature.positional && !lua_isnil(L, slot))
    return lc_fail_argument(frame->error, lc_options_position(frame), "the %.*s is given twice",
                            name.length, name.start);
  frame->named |= 1U << slot;
  lua_replace(L, slot);
  return true;
}

static int slot_named(const lc_signature *signature, const char *key, size_t length) {
  for (int i = 0; i < signature->count; i++)
    if (signature->formals[i].by_name && lc_spells(signature->formals[i].name, key, length))
      return i + 1;
  return 0;
}

/* A table that is inherited from may be a class, whose methods and metamethods are no options. */
static bool read_keys(lc_frame *frame, int table, bool inherited) {
  lua_State *L = frame->L;
  for (lua_pushnil(L); lua_next(L, table);) {
    size_t length = 0;
    const char *key = lua_type(L, -2) == LUA_TSTRING ? lua_tolstring(L, -2, &length) : NULL;
    int slot = key ? slot_named(&frame->function->signature, key, length) : 0;
    bool is_of_class = inherited && key && (lua_isfunction(L, -1) || strncmp(key, "__", 2) == 0);
    if (!slot && is_of_class) lua_pop(L, 1);
    else if (!(slot ? take_option(frame, slot) : refuse_key(frame, key))) return false;
  }
  return true;
}

static int get_field(lua_State *L) {
  lua_gettable(L, 1);
  return 1;
}

/* What a function gives cannot be listed, so it is asked for each option. */
static bool ask_for_each(lc_frame *frame, int table) {
  lua_State *L = frame->L;
  const lc_signature *signature = &frame->function->signature;
  for (int slot = 1; slot <= signature->count; slot++) {
    lc_words name = signature->formals[slot - 1].name;
    if (!signature->formals[slot - 1].by_name || frame->named >> slot & 1) continue;
    lua_pushcfunction(L, get_field);
    lua_pushvalue(L, table);
    lua_pushlstring(L, name.start, (size_t)name.length);
    if (lua_pcall(L, 2, 1, 0) != LUA_OK)
      return lc_fail_argument(frame->error, lc_options_position(frame),
                              "__index failed on option '%.*s': %.200s", name.length, name.start,
                              lua_type(L, -1) == LUA_TSTRING ? lua_tostring(L, -1) : "?");
    if (lua_isnil(L, -1)) lua_pop(L, 1);
    else if (!take_option(frame, slot)) return false;
  }
  return true;
}

bool lc_read_options(lc_frame *frame) {
  lua_State *L = frame->L;
  int table = lua_gettop(L);
  for (int links = 0; links < LONGEST_CHAIN; links++) {
    if (!read_keys(frame, table, links > 0)) return false;
    int type = luaL_getmetafield(L, table, "__index");
    if (type != LUA_TTABLE) {
      bool ok = type == LUA_TNIL || ask_for_each(frame, table);
      lua_settop(L, table - 1);
      return ok;
    }
    lua_replace(L, table);
  }
  return lc_fail_argument(frame->error, lc_options_position(frame), "__index chain is too long");
}

static bool check_lacks(lc_frame *frame, int slot, int list, lc_words name) {
  lua_pushlstring(frame->L, name.start, (size_t)name.length);
  bool lacks = lua_rawget(frame->L, list) == LUA_TNIL;
  lua_pop(frame->L, 1);
  return lacks || lc_refuse(frame, slot, "'%.*s' is inside the list; the call is %s(%s)",
                            name.length, name.start, frame->function->name,
                            lc_usage_text(&frame->function->signature).text);
}

bool lc_check_no_options_in(lc_frame *frame, int slot, int list) {
  const lc_signature *signature = &frame->function->signature;
  for (int i = 0; i < signature->count; i++)
    if (signature->formals[i].optional &&
        !check_lacks(frame, slot, list, signature->formals[i].name))
      return false;
  return check_lacks(frame, slot, list, (lc_words){"device", 6}) &&
         check_lacks(frame, slot, list, (lc_words){"dim", 3}) &&
         check_lacks(frame, slot, list, (lc_words){"axes", 4}) &&
         (slot == 1 || check_lacks(frame, slot, list, (lc_words){"axis", 4}));
}
