/* What the operations in Lua ask about arrays and dtypes. */
#include "binding/args/read_argument.h"
#include "binding/openers.h"
#include "ops/resolve_call.h"

static int strides(lc_frame *frame) {
  const lc_array *array = lc_get_array(frame, 1);
  if (!array) return LC_FAILED;
  lc_shape list = {array->shape.ndim};
  memcpy(list.dim, array->stride, sizeof list.dim);
  lc_push_shape(frame->L, list);
  return 1;
}

/* Whether it is contiguous, and whether it is read-only. */
static int layout(lc_frame *frame) {
  const lc_array *array = lc_get_array(frame, 1);
  if (!array) return LC_FAILED;
  lua_pushboolean(frame->L, lc_is_contiguous(array));
  lua_pushboolean(frame->L, array->readonly);
  return 2;
}

static int runs_networks(lc_frame *frame) {
  const lc_array *array = lc_get_array(frame, 1);
  if (array) lua_pushboolean(frame->L, lc_device_of(array)->backend->runs_networks);
  return lc_results(array, 1);
}

static int check_rows(lc_frame *frame) {
  const lc_array *model = lc_get_array(frame, 1), *other = model ? lc_get_array(frame, 2) : NULL;
  return lc_results(other && lc_check_device(other, 2, lc_device_of(model)) &&
                        lc_check_rows(other, 2, model->rows),
                    0);
}

static int longest_row(lc_frame *frame) {
  const lc_array *j = lc_get_array(frame, 1);
  if (j) lua_pushinteger(frame->L, j->rows->longest = lc_integer_at(frame, 2, j->rows->longest));
  return lc_results(j, 1);
}

static int shares_rows(lc_frame *frame) {
  const lc_array *a = lc_get_array(frame, 1), *b = a ? lc_get_array(frame, 2) : NULL;
  if (b) lua_pushboolean(frame->L, a->rows == b->rows);
  return lc_results(b, 1);
}

static int printable(lc_frame *frame) {
  lc_push_user_value(frame->L, LC_PRINTABLE);
  return 1;
}

static int promote(lc_frame *frame) {
  lua_pushstring(frame->L,
                 lc_dtype_name(lc_promote(lc_dtype_at(frame, 1, 0), lc_dtype_at(frame, 2, 0))));
  return 1;
}

static int widen_for(lc_frame *frame) {
  lua_pushstring(frame->L,
                 lc_dtype_name(lc_widen_for(lc_dtype_at(frame, 1, 0), lc_dtype_at(frame, 2, 0))));
  return 1;
}

/* A table of each dtype's columns, by name. */
static int dtypes(lc_frame *frame) {
  static const char *const kinds[] = {[LC_KIND_BOOL] = "bool",
                                      [LC_KIND_INTEGER] = "integer",
                                      [LC_KIND_FLOAT] = "float",
                                      [LC_KIND_COMPLEX] = "complex"};
  lua_State *L = frame->L;
  lua_newtable(L);
  for (lc_dtype dtype = 0; dtype < LC_DTYPE_COUNT; dtype++) {
    lc_dtype_info info = lc_dtype_describe(dtype);
    const struct {
      const char *key, *text;
      int number;
    } columns[] = {{"kind", kinds[info.kind]},
                   {"native", lc_dtype_name(info.native)},
                   {"width", NULL, info.width},
                   {"digits", NULL, info.digits},
                   {"exponent_bits", NULL, info.exponent_bits}};
    lua_newtable(L);
    for (size_t i = 0; i < sizeof columns / sizeof *columns; i++) {
      if (columns[i].text) lua_pushstring(L, columns[i].text);
      else lua_pushinteger(L, columns[i].number);
      lua_setfield(L, -2, columns[i].key);
    }
    lua_pushboolean(L, info.is_signed);
    lua_setfield(L, -2, "is_signed");
    lua_setfield(L, -2, info.name);
  }
  return 1;
}

/* Compositions ask this all the time, so it skips the checker. Nil for any other value, and true
   follows for an array that stands for a number. */
static int dtype_of_array(lua_State *L) {
  lc_state *state = lua_touserdata(L, lua_upvalueindex(1));
  const lc_array *array = lc_to_array(&(lc_frame){L, state}, 1);
  lua_pushstring(L, array ? lc_dtype_name(array->dtype) : NULL);
  if (!state->open_tapes || !array || !lc_handle_of(array)->is_number) return 1;
  lua_pushboolean(L, true);
  return 2;
}

void lc_open_inspect(lua_State *L) {
  static const lc_definition functions[] = {
      {"core.strides(a: dense)", strides, .is_pure = true},
      {"core.layout(a: array)", layout, .is_pure = true},
      {"core.runs_networks(a: array)", runs_networks, .is_pure = true},
      {"core.check_rows(model: jagged, other: jagged)", check_rows, .takes_tracked = true},
      {"core.longest_row(j: jagged, measured?: count)", longest_row, .takes_tracked = true},
      {"core.shares_rows(a: jagged, b: jagged)", shares_rows, .takes_tracked = true},
      {"core.promote(a: dtype, b: dtype)", promote, .is_pure = true},
      {"core.widen_for(dtype: dtype, into: dtype)", widen_for, .is_pure = true},
      {"core.dtype_of(value: any)", .entry = dtype_of_array},
      {"core.dtypes()", dtypes},
      {"core.printable()", printable},
  };
  LC_DEFINE(L, functions);
}
