/* An array's properties and metamethods, and reading one value or its address. */
#include <inttypes.h>
#include <string.h>

#include "array/view.h"
#include "binding/args/checker.h"
#include "binding/args/read_argument.h"
#include "binding/dispatch/compose.h"
#include "binding/interop/foreign_array.h"
#include "binding/openers.h"
#include "binding/ops/subscripts.h"
#include "binding/runtime/tracking.h"
#include "device/queue.h"
#include "ops/host_copy.h"

static int64_t length_of(const lc_array *array) {
  return array->rows ? array->rows->index.rows : array->shape.ndim ? array->shape.dim[0] : 0;
}

/* False for a key that is none of those which need no new array. */
static bool push_property(lua_State *L, const lc_array *array, const char *key) {
  if (strcmp(key, "dtype") == 0) lua_pushstring(L, lc_dtype_name(array->dtype));
  else if (strcmp(key, "device") == 0) lua_pushstring(L, lc_device_of(array)->name);
  else if (strcmp(key, "shape") == 0)
    lc_push_shape(L, lc_outward_shape(array)), lc_make_printable(L);
  else if (strcmp(key, "ndim") == 0) lua_pushinteger(L, lc_outward_ndim(array));
  else if (strcmp(key, "size") == 0) lua_pushinteger(L, lc_size(&array->shape));
  else if (strcmp(key, "nbytes") == 0) lua_pushinteger(L, lc_nbytes(array));
  else return false;
  return true;
}

/* The key as a place from 0, or -1 if the array has no such place. */
static int64_t place_of(lua_State *L, const lc_array *array) {
  int64_t key = lua_type(L, 2) == LUA_TNUMBER ? lua_tointeger(L, 2) : 0;
  return key >= 1 && key <= length_of(array) ? key - 1 : -1;
}

static int push_first_value(lc_frame *frame, const lc_array *array) {
  lc_value values[2];
  int count = 1 + lc_is_complex(array->dtype);
  for (int i = 0; i < count; i++) {
    lc_array part = lc_part(array, i);
    if (!lc_download_value(&part, &values[i])) return LC_FAILED;
  }
  if (count == 2) lua_createtable(frame->L, 0, 2);
  for (int i = 0; i < count; i++) {
    lc_push_value(frame->L, values[i]);
    if (count == 2) lua_setfield(frame->L, -2, i == 0 ? "re" : "im");
  }
  return 1;
}

/* A table or an array, which lua/cuda/ops/subscripts.lua takes. */
static bool is_subscript(lua_State *L) {
  return lua_istable(L, 2) || lua_type(L, 2) == LUA_TUSERDATA;
}

/* For a key that gives no array. */
static int get(lc_frame *frame) {
  const lc_array *array = lc_get_array(frame, 1);
  if (!array) return LC_FAILED;
  int64_t place = place_of(frame->L, array);
  if (place < 0) return 0;
  lc_array element = *array;
  lc_select(&element, 0, place);
  return push_first_value(frame, &element);
}

/* Gives nothing for a key that is not of the usual kind. */
static int view_at(lc_frame *frame) {
  lc_array *view = lc_push_array(frame);
  const lc_array *array = view ? lc_get_array(frame, 1) : NULL;
  if (!array) return LC_FAILED;
  lc_array narrowed = *array;
  if (!lc_find_subscripted(frame->L, 2, &narrowed)) return 0;
  lc_array_share(view, &narrowed);
  lc_pass_on_marks(lc_handle_of(view), lc_handle_of(array));
  return 1;
}

/* Hands the first so many arguments to a private function. An assignment has three. */
static int forward(lua_State *L, const char *name, int count) {
  lua_settop(L, count);
  lc_push_user_value(L, LC_CORE_TABLE);
  lua_getfield(L, -1, name);
  lua_insert(L, 1);
  lua_pop(L, 1);
  lua_call(L, count, count < 3);
  return count < 3;
}

static const lc_box *box_at(lua_State *L, int slot) {
  const lc_box *box = lc_to_box(&(lc_frame){L, lua_touserdata(L, lua_upvalueindex(1))}, slot);
  return box && !box->state->closed ? box : NULL;
}

static const lc_array *array_in(const lc_box *box) {
  return box && box->type == LC_ARRAY && lc_is_open(box) ? &box->handle->array : NULL;
}

/* A single value is not given as a view. */
static bool push_usual_view(lua_State *L) {
  if (!lua_istable(L, 2)) return false;
  lc_push_user_value(L, LC_CORE_TABLE);
  lua_getfield(L, -1, "view_at");
  lua_pushvalue(L, 1);
  lua_pushvalue(L, 2);
  lua_call(L, 2, 1);
  const lc_array *view = array_in(box_at(L, -1));
  return view && view->shape.ndim > 0;
}

/* Finding a method or a property is no call of the module, and has to be quick. */
static int enter_index(lua_State *L) {
  const lc_box *box = box_at(L, 1);
  if (!box || lua_type(L, 2) != LUA_TSTRING) {
    const lc_array *array = array_in(box);
    if (array && is_subscript(L)) return push_usual_view(L) ? 1 : forward(L, "indexing", 2);
    bool is_view = array && place_of(L, array) >= 0 && lc_outward_ndim(array) > 1;
    return is_view ? forward(L, "select", 2) : lc_enter(L);
  }
  lc_push_user_value(L, LC_METHODS + (int)lc_type_of(box));
  lua_pushvalue(L, 2);
  if (lua_rawget(L, -2) != LUA_TNIL) return 1;
  lua_pop(L, 2);
  const lc_array *array = array_in(box);
  const char *key = lua_tostring(L, 2);
  if (array && (strcmp(key, "values") == 0 || strcmp(key, "offsets") == 0))
    return array->rows ? forward(L, key[0] == 'v' ? "values" : "offsets", 1) : 0;
  return array && push_property(L, array, key) ? 1 : lc_enter(L);
}

static int enter_newindex(lua_State *L) {
  const lc_array *array = array_in(box_at(L, 1));
  if (array && is_subscript(L)) return forward(L, "assignment", 3);
  return array && place_of(L, array) >= 0 ? forward(L, "set_entry", 3) : lc_enter(L);
}

static int refuse_key(lc_frame *frame) {
  lua_State *L = frame->L;
  lc_argument key;
  const lc_array *array = lc_get_array(frame, 1);
  if (array && lua_type(L, 2) == LUA_TSTRING)
    lc_fail(frame->error, "cannot set field '%.40s' of an array", lua_tostring(L, 2));
  else if (array && lc_check_type(frame, 2, 2, "integer", &key))
    lc_fail(frame->error, "index %" PRId64 " is out of range 1..%" PRId64, key.integer,
            length_of(array));
  return LC_FAILED;
}

static bool is_single(lc_frame *frame, int slot) {
  const lc_array *array = lc_to_array(frame, slot);
  return array ? array->shape.ndim == 0 : lua_type(frame->L, slot) == LUA_TNUMBER;
}

static int compare(lc_frame *frame) {
  if (lc_push_foreign_metamethod(frame, frame->function->name)) return lc_tail_call(frame->L);
  if (is_single(frame, 1) && is_single(frame, 2)) return lc_run_form(frame, LC_PLAIN_FORM);
  lc_fail(frame->error, "attempt to compare arrays; only those of shape {} compare, so use lt, le, "
                        "gt or ge, which give an array of bool");
  return LC_FAILED;
}

static int length(lc_frame *frame) {
  const lc_handle *handle = lc_get_handle(frame, 1);
  if (!handle) return LC_FAILED;
  const lc_array *array = handle->type == LC_POINTERS ? &handle->pointers.table : &handle->array;
  lua_pushinteger(frame->L, length_of(array));
  return lc_results(array->shape.ndim > 0 ||
                        lc_fail(frame->error, "an array of shape {} has no length; use item"),
                    1);
}

static int item(lc_frame *frame) {
  const lc_array *array = lc_get_array(frame, 1);
  bool ok = array && (lc_size(&array->shape) == 1 ||
                      lc_refuse(frame, 1, "one element expected, got shape %s",
                                lc_shape_text(&array->shape).text));
  return ok ? push_first_value(frame, array) : LC_FAILED;
}

static int pointer(lc_frame *frame) {
  const lc_array *array = lc_get_array(frame, 1);
  bool ok = array &&
            (lc_is_contiguous(array) || lc_refuse(frame, 1, "array is not contiguous; use copy")) &&
            lc_check_not_recording(frame->context, "wait") && lc_expose(array) &&
            lc_wait(lc_device_of(array));
  if (!ok) return LC_FAILED;
  char *address = lc_buffer_address(array->buffer, array->offset);
  if (frame->function->row.variant) lua_pushinteger(frame->L, (lua_Integer)(uintptr_t)address);
  else lua_pushlightuserdata(frame->L, address);
  return 1;
}

void lc_open_access(lua_State *L) {
  static const lc_definition functions[] = {
      {":__index(a: array, key: any)", get, .entry = enter_index},
      {":__newindex(a: array, key: any, source: any)", refuse_key, .entry = enter_newindex,
       .takes_tracked = true},
      {":__len(a: array|pointers, again: any)", length, .is_pure = true},
      {":__lt(a: array|value|table, b: any)", compare, .takes_tracked = true},
      {":__le(a: array|value|table, b: any)", compare, .takes_tracked = true},
      {"core.view_at(a: array, key: any)", view_at, .takes_tracked = true},
      {":item(a: dense)", item},
      {"core.to_value(a: dense)", item}, /* which has a rule */
      {":address(a: dense)", pointer, true},
      {":pointer(a: dense)", pointer},
  };
  LC_DEFINE(L, functions);
}
