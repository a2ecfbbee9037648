/* Reads the JSON in files' headers: strictly, with exact integers, and with no key twice.

   The text is parsed twice. The first pass builds nothing, so that text which is malformed or past
   a limit is refused at once, and takes no memory. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "binding/openers.h"

enum { TEXT = 1, DEEPEST, MOST_VALUES, MOST_KEYS, BUILDS, LIST_METATABLE, JSON_NULL };

typedef struct {
  lua_State *L;
  const char *at; /* the text ends in a zero byte, which nothing here moves past */
  bool builds;
  lua_Integer levels, values, keys; /* that are still allowed */
  const char *problem;
} parser;

static bool parse_value(parser *p, bool is_outermost);

static bool fail(parser *p, const char *problem) {
  p->problem = problem;
  return false;
}

static void skip_space(parser *p) {
  while (*p->at == ' ' || *p->at == '\t' || *p->at == '\r' || *p->at == '\n') p->at++;
}

static bool take(parser *p, const char *word) {
  size_t length = strlen(word);
  bool found = strncmp(p->at, word, length) == 0;
  if (found) p->at += length;
  return found;
}

static bool take_mark(parser *p, const char *mark) {
  skip_space(p);
  return take(p, mark);
}

static bool take_digits(parser *p) {
  const char *first = p->at;
  while (*p->at >= '0' && *p->at <= '9') p->at++;
  return p->at > first;
}

/* A UTF-16 code unit, or -1. */
static long take_unit(parser *p) {
  char digits[5] = "";
  if (!take(p, "\\u")) return -1;
  for (int i = 0; i < 4; i++, p->at++) {
    if (!*p->at || !strchr("0123456789abcdefABCDEF", *p->at)) return -1;
    digits[i] = *p->at;
  }
  return strtol(digits, NULL, 16);
}

/* The code point that the escape stands for, or -1. */
static long take_escape(parser *p) {
  static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
  const char *letter = p->at[1] ? strchr(letters, p->at[1]) : NULL;
  if (letter) {
    p->at += 2;
    return meanings[letter - letters];
  }
  long high = take_unit(p);
  if (high < 0xd800 || high > 0xdfff) return high;
  long low = take_unit(p);
  if (high > 0xdbff || low < 0xdc00 || low > 0xdfff) return -1;
  return 0x10000 + ((high - 0xd800) << 10) + low - 0xdc00;
}

/* The opening quote has been read. */
static bool parse_string(parser *p) {
  luaL_Buffer buffer;
  if (p->builds) luaL_buffinit(p->L, &buffer);
  for (;;) {
    const char *run = p->at;
    while ((unsigned char)*p->at >= ' ' && *p->at != '"' && *p->at != '\\') p->at++;
    if (p->builds) luaL_addlstring(&buffer, run, (size_t)(p->at - run));
    if (*p->at != '\\') break;
    long code = take_escape(p);
    if (code < 0) return false;
    if (!p->builds) continue;
    lua_pushfstring(p->L, "%U", code);
    luaL_addvalue(&buffer);
  }
  if (p->builds) luaL_pushresult(&buffer);
  return take(p, "\"");
}

static bool parse_number(parser *p) {
  const char *first = p->at;
  take(p, "-");
  if (!take(p, "0") && !take_digits(p)) return false;
  if (take(p, ".") && !take_digits(p)) return false;
  if (take(p, "e") || take(p, "E")) {
    if (!take(p, "-")) take(p, "+");
    if (!take_digits(p)) return false;
  }
  if (!p->builds) return true;
  if (!lua_stringtonumber(p->L, lua_pushlstring(p->L, first, (size_t)(p->at - first))))
    lua_pushnumber(p->L, HUGE_VAL); /* too long for Lua */
  lua_remove(p->L, -2);
  return true;
}

static bool parse_list(parser *p) {
  if (p->builds) {
    lua_newtable(p->L);
    lua_pushvalue(p->L, LIST_METATABLE);
    lua_setmetatable(p->L, -2);
  }
  if (take_mark(p, "]")) return true;
  lua_Integer count = 0;
  do {
    if (!parse_value(p, false)) return false;
    if (p->builds) lua_rawseti(p->L, -2, ++count);
  } while (take_mark(p, ","));
  return take(p, "]");
}

/* Whether the table below the key on top of the stack has that key. */
static bool has_key(lua_State *L) {
  lua_pushvalue(L, -1);
  bool has = lua_rawget(L, -3) != LUA_TNIL;
  lua_pop(L, 1);
  return has;
}

static bool parse_object(parser *p, bool is_outermost) {
  if (p->builds) lua_newtable(p->L);
  if (take_mark(p, "}")) return true;
  do {
    if (is_outermost && p->keys-- == 0) return fail(p, "keys");
    if (!take_mark(p, "\"") || !parse_string(p)) return false;
    if (p->builds && has_key(p->L)) return fail(p, "twice");
    if (!take_mark(p, ":") || !parse_value(p, false)) return false;
    if (p->builds) lua_rawset(p->L, -3);
  } while (take_mark(p, ","));
  return take(p, "}");
}

static bool parse_word(parser *p) {
  bool is_null = take(p, "null"), is_true = !is_null && take(p, "true");
  if (!is_null && !is_true && !take(p, "false")) return false;
  if (p->builds && is_null) lua_pushvalue(p->L, JSON_NULL);
  else if (p->builds) lua_pushboolean(p->L, is_true);
  return true;
}

static bool parse_value(parser *p, bool is_outermost) {
  if (p->levels-- == 0) return fail(p, "depth");
  if (p->values-- == 0) return fail(p, "values");
  if (p->builds) luaL_checkstack(p->L, 8, NULL);
  bool ok = take_mark(p, "\"") ? parse_string(p)
            : take(p, "[")     ? parse_list(p)
            : take(p, "{")     ? parse_object(p, is_outermost)
            : *p->at >= 'a'    ? parse_word(p)
                               : parse_number(p);
  p->levels++;
  return ok;
}

/* The value. Or nil, then "syntax" and the byte, "twice" and the key, or "depth", "values" or
   "keys". `most_keys` is for the outermost object, and `lists` the metatable of lists. */
static int decode_json(lc_frame *frame) {
  lua_State *L = frame->L;
  size_t length;
  const char *text = luaL_checklstring(L, TEXT, &length);
  const parser start = {.L = L,
                        .at = text,
                        .levels = luaL_checkinteger(L, DEEPEST),
                        .values = luaL_checkinteger(L, MOST_VALUES),
                        .keys = luaL_checkinteger(L, MOST_KEYS),
                        .problem = "syntax"};
  parser p = start;
  bool ok = parse_value(&p, true);
  if (ok) skip_space(&p);
  if (ok && p.at == text + length) {
    if (!lua_toboolean(L, BUILDS)) return 0;
    p = start;
    p.builds = true;
    if (parse_value(&p, true)) return 1;
  } else lua_pushinteger(L, p.at - text + 1);
  lua_pushnil(L);
  lua_pushstring(L, p.problem);
  lua_rotate(L, -3, 2);
  return 3;
}

void lc_open_json(lua_State *L) {
  static const lc_definition functions[] = {
      {"core.decode_json(text: bytes, levels: count, most_values: count, most_keys: count, "
       "builds?: boolean, lists: any, null: any)",
       decode_json}};
  LC_DEFINE(L, functions);
}
