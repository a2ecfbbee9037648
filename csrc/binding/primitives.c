/* Private functions that operations written in Lua are built from. Those check the arguments. */
#include "binding/arguments.h"
#include "binding/topics.h"
#include "ops/along.h"
#include "ops/resolve.h"

static int alloc_like(lc_frame *frame) {
  lc_array *out = lc_push_array(frame);
  const lc_array *model = out ? lc_get_array(frame, 1) : NULL;
  return lc_results(model && lc_array_like(out, model, lc_dtype_at(frame, 2, model->dtype)), 1);
}

static int part(lc_frame *frame) {
  lc_array *view = lc_push_array(frame);
  const lc_array *array = view ? lc_get_array(frame, 1) : NULL;
  if (!array) return LC_FAILED;
  lc_array chosen = lc_part(array, lua_toboolean(frame->L, 2));
  lc_array_share(view, &chosen);
  return 1;
}

/* A 1-D view of all the memory that it spans, the index there of its first element, and
   its strides. */
static int span(lc_frame *frame) {
  lc_array *view = lc_push_array(frame);
  const lc_array *array = view ? lc_get_array(frame, 1) : NULL;
  if (!array) return LC_FAILED;
  lc_span bytes = lc_size(&array->shape) > 0 ? lc_span_of(array) : (lc_span){0};
  lc_array_share(view, array);
  view->offset = bytes.from;
  lc_set_row_major(view, lc_vector((bytes.to - bytes.from) / lc_width(array->dtype)));
  lua_pushinteger(frame->L, (array->offset - bytes.from) / lc_width(array->dtype) + 1);
  for (int d = 0; d < array->shape.ndim; d++) lua_pushinteger(frame->L, array->stride[d]);
  return 2 + array->shape.ndim;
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

static int find_best(lc_frame *frame) {
  lc_array *out = lc_push_array(frame);
  const lc_array *array = out ? lc_get_array(frame, 1) : NULL;
  return lc_results(array && lc_find_best(out, array, lc_axis_at(frame, 2), lc_is_given(frame, 3),
                                          lc_integer_at(frame, 4, 0)),
                    1);
}

static int search(lc_frame *frame) {
  lc_array *out = lc_push_array(frame);
  const lc_array *sorted = out ? lc_get_array(frame, 1) : NULL,
                 *values = sorted ? lc_get_array(frame, 2) : NULL;
  return lc_results(values && lc_check_device(values, 2, lc_device_of(sorted)) &&
                        lc_search(out, sorted, values, lua_toboolean(frame->L, 3)),
                    1);
}

static int running_product(lc_frame *frame) {
  lc_array *out = lc_push_array(frame);
  const lc_array *array = out ? lc_get_array(frame, 1) : NULL;
  return lc_results(array && lc_scan(out, LC_PROD, array, lc_axis_at(frame, 2)), 1);
}

static int softmax_rows(lc_frame *frame) {
  lc_array *out = lc_push_array(frame);
  const lc_array *jagged = out ? lc_get_array(frame, 1) : NULL;
  return lc_results(jagged && lc_softmax_rows(out, jagged), 1);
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

void lc_open_primitives(lua_State *L) {
  static const lc_definition functions[] = {
      {"alloc_like(a: array, dtype?: dtype)", alloc_like},
      {"core.part(a: array, imaginary?: boolean)", part},
      {"core.span(a: dense)", span},
      {"core.promote(a: dtype, b: dtype)", promote},
      {"core.widen_for(dtype: dtype, into: dtype)", widen_for},
      {"core.find_best(a: real dense, axis: integer, descending: boolean, count: count)",
       find_best},
      {"core.search(sorted: real vector, values: real array, after_equals?: boolean)", search},
      {"core.running_product(a: real array, axis: integer)", running_product},
      {"core.softmax_rows(j: real jagged)", softmax_rows},
      {"core.dtypes()", dtypes},
  };
  LC_DEFINE(L, functions);
}
