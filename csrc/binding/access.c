/* Properties, indexing and assignment. */
#include <inttypes.h>
#include <string.h>

#include "array/view.h"
#include "binding/check.h"
#include "binding/sources.h"
#include "binding/topics.h"
#include "device/queue.h"
#include "ops/elementwise.h"
#include "ops/foreign.h"
#include "ops/jagged.h"
#include "ops/stream.h"

static int64_t length_of(const lc_array *array) {
  return array->rows ? array->rows->index.rows : array->shape.ndim ? array->shape.dim[0] : 0;
}

static int push_part(lc_frame *frame, bool offsets) {
  lc_array *view = lc_push_array(frame);
  const lc_array *jagged = view ? lc_get_array(frame, 1) : NULL;
  if (!jagged) return LC_FAILED;
  lc_array part = offsets ? lc_offsets(jagged->rows) : lc_values(jagged);
  lc_array_share(view, &part);
  return 1;
}

/* False for a key that is none of those which need no new array. */
static bool push_property(lua_State *L, const lc_array *array, const char *key) {
  if (strcmp(key, "dtype") == 0) lua_pushstring(L, lc_dtype_name(array->dtype));
  else if (strcmp(key, "device") == 0) lua_pushstring(L, lc_device_of(array)->name);
  else if (strcmp(key, "shape") == 0) lc_push_shape(L, lc_outward_shape(array));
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

/* A view of what a[place] stands for. */
static bool select_entry(lc_array *view, const lc_array *array, int64_t place) {
  if (array->rows) return lc_row(view, array, place);
  lc_array_share(view, array);
  lc_select(view, place);
  return true;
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

/* Nil would be a misleading answer to NumPy's a[mask]. */
static bool check_not_indices(lc_frame *frame, const char *instead) {
  return !(lua_istable(frame->L, 2) || lc_to_box(frame, 2)) ||
         lc_fail(frame->error, "an index is one integer, not %s; use %s for a mask",
                 lua_istable(frame->L, 2) ? "a table" : "an array", instead);
}

static int get(lc_frame *frame) {
  lua_State *L = frame->L;
  const lc_array *array = lc_get_array(frame, 1);
  if (!array) return LC_FAILED;
  const char *key = lua_type(L, 2) == LUA_TSTRING ? lua_tostring(L, 2) : "";
  if (array->rows && (strcmp(key, "values") == 0 || strcmp(key, "offsets") == 0))
    return push_part(frame, key[0] == 'o');
  int64_t place = place_of(L, array);
  if (place < 0) return lc_results(check_not_indices(frame, "take, or filter"), 0);
  if (array->shape.ndim == 1 && !array->rows) {
    lc_array element = *array;
    lc_select(&element, place);
    return push_first_value(frame, &element);
  }
  lc_array *view = lc_push_array(frame);
  return lc_results(view && (array = lc_get_array(frame, 1)) && select_entry(view, array, place),
                    1);
}

/* Finding a method or a property is no call of the module, and has to be quick. */
static int enter_index(lua_State *L) {
  const lc_box *box = lc_to_box(&(lc_frame){L, lua_touserdata(L, lua_upvalueindex(1))}, 1);
  if (!box || box->state->closed || lua_type(L, 2) != LUA_TSTRING) return lc_enter(L);
  lc_push_user_value(L, LC_METHODS + (int)lc_type_of(box));
  lua_pushvalue(L, 2);
  if (lua_rawget(L, -2) != LUA_TNIL) return 1;
  lua_pop(L, 2);
  bool is_array = box->type == LC_ARRAY && lc_is_open(box);
  return is_array && push_property(L, &box->handle->array, lua_tostring(L, 2)) ? 1 : lc_enter(L);
}

/* A table is read whole before anything is written, so a bad value leaves `out` as it was. */
static bool assign(lc_frame *frame, const lc_array *out, int slot) {
  lc_device *device = lc_device_of(out);
  lc_array near = {0};
  lc_input source;
  bool ok = lc_get_source(frame, slot, out, &near, &source);
  if (ok && source.array && lc_device_of(source.array) != device) {
    ok = lc_copy_to(&near, source.array, device);
    source = lc_of(&near);
  }
  ok = ok && lc_assign(out, source);
  lc_array_close(&near);
  return ok;
}

static bool refuse_key(lc_frame *frame, const lc_array *array) {
  lua_State *L = frame->L;
  lc_actual key;
  if (lua_type(L, 2) == LUA_TSTRING)
    return lc_fail(frame->error, "cannot set field '%.40s' of an array", lua_tostring(L, 2));
  return check_not_indices(frame, "put, with nonzero") &&
         lc_check_type(frame, 2, 2, "integer", &key) &&
         lc_fail(frame->error, "index %" PRId64 " is out of range 1..%" PRId64, key.integer,
                 length_of(array));
}

static int put(lc_frame *frame) {
  const lc_array *array = lc_get_array(frame, 1);
  if (!array) return LC_FAILED;
  int64_t place = place_of(frame->L, array);
  lc_array entry = {0};
  bool ok = place < 0 ? refuse_key(frame, array)
                      : select_entry(&entry, array, place) && assign(frame, &entry, 3);
  lc_array_close(&entry);
  return lc_results(ok, 0);
}

static int set(lc_frame *frame) {
  lc_array *array = lc_get_array(frame, 1);
  bool ok = array && assign(frame, array, 2);
  if (ok) array->per_row_of = 0;
  lua_pushvalue(frame->L, 1);
  return lc_results(ok, 1);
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
      {":__newindex(a: array, key: any, source: any)", put},
      {":__len(a: array|pointers, again: any)", length},
      {":set(a: array, source: operand|list)", set},
      {":fill(a: array, value: value)", set},
      {":item(a: dense)", item},
      {":address(a: dense)", pointer, true},
      {":pointer(a: dense)", pointer},
  };
  LC_DEFINE(L, functions);
}
