#include "binding/args/hints.h"

#include <stdio.h>
#include <string.h>

#include "array/value.h"

#define CHOOSE_DEVICE "choose the device with cuda.use"

static lc_text text_of(const char *hint) {
  lc_text result = {""};
  if (hint) snprintf(result.text, sizeof result.text, "; %s", hint);
  return result;
}

static const char *on_option(const char *key) {
  static const char *const rows[][2] = {
      {"seed", "seed the numbers with cuda.randomseed"},
      {"device", CHOOSE_DEVICE},
      {"keepdims", "NumPy's keepdims is keep"},
      {"keepdim", "PyTorch's keepdim is keep"},
      {"dim", "PyTorch's dim is axis"},
  };
  for (size_t i = 0; i < sizeof rows / sizeof *rows; i++)
    if (strcmp(key, rows[i][0]) == 0) return rows[i][1];
  return NULL;
}

lc_text lc_hint_for_option(const char *key) { return text_of(on_option(key)); }

static const char *on_table(const lc_frame *frame, int index, const lc_formal *formal) {
  lua_State *L = frame->L;
  const char *hint = NULL;
  int top = lua_gettop(L), table = lua_absindex(L, index);
  if (lua_rawlen(L, table) > 0 && (!formal || formal->classes & LC_ON(LC_ARRAY)))
    return formal ? "make one with cuda.array" : NULL;
  lua_pushnil(L);
  for (int keys = 0; !hint && keys < LC_MAX_FORMALS && lua_next(L, table); keys++, lua_pop(L, 1))
    if (lua_type(L, -2) == LUA_TSTRING) hint = on_option(lua_tostring(L, -2));
  lua_settop(L, top);
  return hint;
}

static bool takes_list(const lc_formal *formal) {
  return formal->rule == LC_SHAPE_RULE || formal->rule == LC_INTEGERS_RULE ||
         formal->rule == LC_REDUCED_RULE;
}

lc_text lc_hint_for(const lc_frame *frame, int slot, int index) {
  lua_State *L = frame->L;
  const lc_signature *signature = &frame->function->signature;
  const lc_formal *formal = slot <= signature->count ? &signature->formals[slot - 1] : NULL;
  bool is_late = slot > signature->positional || (formal && formal->optional);
  const char *hint = NULL;
  if (lua_istable(L, index)) {
    hint = on_table(frame, index, formal);
  } else if (lua_type(L, index) == LUA_TSTRING && is_late) {
    const char *text = lua_tostring(L, index);
    if (strcmp(text, "cpu") == 0 || strncmp(text, "cuda", 4) == 0) hint = CHOOSE_DEVICE;
    else if (lc_dtype_named(text) != LC_ANY_DTYPE)
      hint = strstr(lc_options_text(signature).text, "dtype") ? "pass it as {dtype = ...}"
                                                              : "convert with astype";
  } else if (lua_type(L, index) == LUA_TNUMBER && slot > 1 && slot <= signature->positional + 1 &&
             !(frame->named >> slot & 1) && takes_list(&signature->formals[slot - 2])) {
    hint = "several go in a list, as in {2, 3}";
  }
  return text_of(hint || !is_late ? hint : frame->function->row.hint);
}
