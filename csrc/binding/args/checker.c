#include "binding/args/checker.h"

#include <inttypes.h>
#include <string.h>

#include "binding/args/hints.h"
#include "binding/args/options.h"
#include "binding/args/read_argument.h"
#include "binding/runtime/tracking.h"

/* Also notes what a primitive will want of the value. */
LC_WITHIN_LOOPS int class_of(const lc_frame *frame, int index, unsigned taken,
                             lc_argument *actual) {
  lua_State *L = frame->L;
  int type = lua_type(L, index);
  actual->given = actual->is_true = type != LUA_TNIL;
  actual->object = actual->array = NULL;
  actual->value = (lc_value){0};
  switch (type) {
  case LUA_TUSERDATA: {
    const lc_box *box = actual->object = lc_to_box(frame, index);
    if (!box || !lc_is_open(box)) return box ? LC_FREED_CLASS : LC_FOREIGN_CLASS;
    if (box->type == LC_ARRAY) actual->array = &box->handle->array;
    return (int)lc_type_of(box);
  }
  case LUA_TNIL: return LC_NIL_CLASS;
  case LUA_TNUMBER:
    actual->value = lua_isinteger(L, index) ? lc_integer(lua_tointeger(L, index))
                                            : lc_real(lua_tonumber(L, index));
    return LC_NUMBER_CLASS;
  case LUA_TBOOLEAN:
    actual->is_true = actual->value.as.b = lua_toboolean(L, index);
    return LC_BOOLEAN_CLASS;
  case LUA_TSTRING: return LC_STRING_CLASS;
  case LUA_TTABLE:
    return taken & LC_ON(LC_COMPLEX_CLASS) && lc_is_complex_value(L, index) ? LC_COMPLEX_CLASS
                                                                            : LC_TABLE_CLASS;
  case LUA_TFUNCTION: return LC_FUNCTION_CLASS;
  case LUA_TLIGHTUSERDATA: return LC_ADDRESS_CLASS;
  default: return LC_FOREIGN_CLASS;
  }
}

/* Lua's own check would take a numeric string. */
static bool check_integer(lc_frame *frame, int slot, int index, int64_t least, int64_t *integer) {
  int exact;
  if (lua_type(frame->L, index) != LUA_TNUMBER)
    return lc_refuse(frame, slot, "integer expected, got %s", lc_describe(frame, index));
  *integer = lua_tointegerx(frame->L, index, &exact);
  if (!exact) return lc_refuse(frame, slot, "number has no integer representation");
  return *integer >= least || lc_refuse(frame, slot, "%" PRId64 " is negative", *integer);
}

static bool check_integers(lc_frame *frame, int slot, int index, int64_t least, lc_shape *list) {
  lua_State *L = frame->L;
  list->ndim = !lua_istable(L, index);
  if (list->ndim == 1) return check_integer(frame, slot, index, least, list->dim);
  /* Counting keys, rather than asking for the length, turns a hole or a named key into a nil. */
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1))
    if (++list->ndim > LC_MAX_DIMS)
      return lc_refuse(frame, slot, "more than %d dimensions", LC_MAX_DIMS);
  if (list->ndim == 0 && lc_is_proxy(L, index)) return lc_refuse(frame, slot, LC_PROXY_REFUSAL);
  for (int d = 0; d < list->ndim; d++) {
    if (lua_rawgeti(L, index, d + 1) == LUA_TNIL)
      return lc_refuse(frame, slot, "list of integers expected, with no holes or named keys");
    if (!check_integer(frame, slot, -1, least, &list->dim[d])) return false;
    lua_pop(L, 1);
  }
  return true;
}

static bool check_string(lc_frame *frame, int slot, int index, const lc_formal *formal,
                         lc_argument *actual) {
  size_t length;
  const char *text = lua_tolstring(frame->L, index, &length);
  if (strlen(text) != length) return lc_refuse(frame, slot, "string contains a zero byte");
  if (formal->rule == LC_WORD_RULE)
    return (actual->integer = lc_find_word(formal, text, length)) >= 0 ||
           lc_refuse(frame, slot, "%s expected, got '%.40s'", lc_type_text(formal).text, text);
#define LISTED(id, name, T, ...) " " name
  return formal->rule == LC_TEXT_RULE || (actual->dtype = lc_dtype_named(text)) != LC_ANY_DTYPE ||
         lc_refuse(frame, slot, "unknown dtype '%.40s'; use one of" LC_DTYPES(LISTED), text);
}

static bool check_dimensions(lc_frame *frame, int slot, int index, bool is_matrix) {
  const lc_shape *shape = &lc_to_array(frame, index)->shape;
  return (is_matrix ? shape->ndim >= 2 : shape->ndim == 1) ||
         lc_refuse(frame, slot, "%s expected, got shape %s", is_matrix ? "matrix" : "1-D array",
                   lc_shape_text(shape).text);
}

static bool check_is_operand(lc_frame *frame, int slot) {
  const lc_array *out = lc_to_array(frame, slot);
  for (int i = 1; i < slot; i++) {
    const lc_array *operand = lc_to_array(frame, i);
    if (operand && lc_same_elements(operand, out)) return true;
  }
  return frame->named >> slot & 1 ||
         lc_refuse(frame, slot, "to overwrite this array with the result, pass {out = c}; %s",
                   frame->function->row.hint);
}

static bool check_rule(lc_frame *frame, int slot, int index, const lc_formal *formal,
                       lc_argument *actual) {
  if (actual->value.dtype == LC_INT64 && formal->rule == LC_INTEGER_RULE)
    return actual->integer = actual->value.as.i, true;
  switch (formal->rule) {
  case LC_INTEGER_RULE: return check_integer(frame, slot, index, INT64_MIN, &actual->integer);
  case LC_COUNT_RULE: return check_integer(frame, slot, index, 0, &actual->integer);
  case LC_SHAPE_RULE: return check_integers(frame, slot, index, 0, &actual->list);
  case LC_INTEGERS_RULE:
  case LC_REDUCED_RULE: return check_integers(frame, slot, index, INT64_MIN, &actual->list);
  case LC_LIST_RULE: return lc_check_no_options_in(frame, slot, index);
  case LC_VECTOR_RULE:
  case LC_MATRIX_RULE: return check_dimensions(frame, slot, index, formal->rule == LC_MATRIX_RULE);
  case LC_OPERAND_OUT_RULE: return check_is_operand(frame, slot);
  default: return check_string(frame, slot, index, formal, actual);
  }
}

static bool is_complex(int class, const lc_argument *actual) {
  if (actual->array) return lc_is_complex(actual->array->dtype);
  return class == LC_COMPLEX_CLASS || (class == LC_STRING_CLASS && lc_is_complex(actual->dtype));
}

/* Every function that takes a real or complex value has a rule, or passes the value on. */
static bool stands_for_value(const lc_frame *frame, const lc_formal *formal,
                             const lc_argument *actual) {
  return actual->array && lc_handle_of(actual->array)->is_number && lc_is_taping(frame->state) &&
         formal->classes & LC_ON(LC_COMPLEX_CLASS);
}

LC_WITHIN_LOOPS bool check_value(lc_frame *frame, int slot, int index, const lc_formal *formal,
                                 lc_argument *actual) {
  int class = class_of(frame, index, formal->classes, actual);
  actual->class = (uint8_t) class;
  if (!(formal->classes & LC_ON(class)) && !stands_for_value(frame, formal, actual))
    return lc_expected_for(frame, slot, index, lc_type_text(formal).text);
  if (formal->ruled & LC_ON(class) && !check_rule(frame, slot, index, formal, actual)) return false;
  if (formal->is_real && !frame->complex_slot && is_complex(class, actual))
    frame->complex_slot = slot;
  return true;
}

/* A dtype may stand in the place of a number that was left out before it. */
static void move_early_dtype(lc_frame *frame, int *given) {
  const lc_signature *signature = &frame->function->signature;
  int slot = signature->positional - 1;
  if (*given < slot || lua_type(frame->L, slot) != LUA_TSTRING) return;
  lua_pushnil(frame->L);
  lua_insert(frame->L, slot);
  frame->left_out = slot;
  ++*given;
}

static bool check_none_after(lc_frame *frame, int last, int given) {
  for (int index = last + 1; index <= given; index++) {
    if (lua_isnil(frame->L, index)) continue;
    const lc_function *function = frame->function;
    return lc_fail_argument(frame->error, index - (frame->left_out > 0),
                            "one argument too many for %s(%s)%s", function->name,
                            lc_usage_text(&function->signature).text,
                            lc_hint_for(frame, index, index).text);
  }
  return true;
}

/* Leaves any table of options on top of the slots. */
static bool arrange(lc_frame *frame, int given) {
  lua_State *L = frame->L;
  const lc_signature *signature = &frame->function->signature;
  int at = frame->options_at, count = signature->count, positional = signature->positional;
  if (!signature->has_rest) {
    if (given > (at ? at : positional) && !check_none_after(frame, at ? at : positional, given))
      return false;
    if (at > 0 || frame->function->reads_slots) lua_settop(L, count + (at > 0));
    if (at == 0 || at == count + 1) return true;
    lua_copy(L, at, count + 1);
    lua_pushnil(L);
    lua_replace(L, at);
    return true;
  }
  bool is_typed = !(signature->formals[count].classes & LC_ON(LC_NIL_CLASS));
  while (is_typed && given > positional && lua_isnil(L, given)) given--;
  lua_settop(L, (int)lc_max(given, positional) + count - positional);
  if (count > positional) lua_rotate(L, positional + 1, count - positional);
  if (at == 0 || at > positional) return true;
  lua_pushvalue(L, at);
  lua_pushnil(L);
  lua_replace(L, at);
  return true;
}

bool lc_check_arguments(lc_frame *frame) {
  lua_State *L = frame->L;
  const lc_signature *signature = &frame->function->signature;
  int given = lua_gettop(L), count = signature->count;
  if (count > 4) luaL_checkstack(L, LC_MAX_FORMALS + LUA_MINSTACK, NULL);
  if (frame->function->has_early_dtype) move_early_dtype(frame, &given);
  if ((signature->has_options && (given > signature->required || signature->has_rest) &&
       !lc_find_options(frame, given)) ||
      !arrange(frame, given) || (frame->options_at && !lc_read_options(frame)))
    return false;
  for (int slot = 1; slot <= count; slot++) {
    lc_argument *actual = &frame->actuals[slot];
    if (slot > given && slot > signature->required && !(frame->named >> slot & 1) &&
        !signature->has_rest)
      memset(actual, 0, offsetof(lc_argument, integer)), actual->class = LC_NIL_CLASS;
    else if (!check_value(frame, slot, slot, &signature->formals[slot - 1], actual)) return false;
    else if (actual->object) frame->last_object = slot;
  }
  const lc_formal *rest = &signature->formals[count];
  if (signature->has_rest && !(rest->classes & LC_ON(LC_FOREIGN_CLASS)))
    for (int slot = count + 1; slot <= lua_gettop(L); slot++)
      if (!check_value(frame, slot, slot, rest, frame->actuals)) return false;
  int at = frame->options_at;
  if (at > 0 && at <= signature->positional && signature->formals[at - 1].rule == LC_REDUCED_RULE &&
      lua_isnil(L, at)) {
    lua_pushboolean(L, false);
    lua_replace(L, at);
    frame->actuals[at].given = true;
    frame->actuals[at].class = LC_BOOLEAN_CLASS;
  }
  return true;
}

static void normalize(lua_State *L, int index, const lc_formal *formal, const lc_argument *actual) {
  bool is_number = lua_type(L, index) == LUA_TNUMBER;
  switch (formal->rule) {
  case LC_INTEGER_RULE:
  case LC_COUNT_RULE:
    if (!is_number) return;
    lua_pushinteger(L, actual->integer);
    break;
  case LC_SHAPE_RULE:
  case LC_INTEGERS_RULE:
  case LC_REDUCED_RULE:
    if (!is_number && !lua_istable(L, index)) return;
    lc_push_shape(L, actual->list);
    break;
  default: return;
  }
  lua_replace(L, index);
}

bool lc_check_type(lc_frame *frame, int slot, int index, const char *type, lc_argument *actual) {
  lc_formal formal = {0};
  if (!lc_parse_type(&type, &formal)) return lc_fail(frame->error, "malformed type");
  if (!check_value(frame, slot, index, &formal, actual)) return false;
  normalize(frame->L, index, &formal, actual);
  return true;
}

void lc_normalize_arguments(lc_frame *frame) {
  const lc_signature *signature = &frame->function->signature;
  for (int slot = 1; slot <= signature->count; slot++)
    normalize(frame->L, slot, &signature->formals[slot - 1], &frame->actuals[slot]);
}
