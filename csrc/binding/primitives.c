/* Private functions that operations written in Lua are built from. Those check the arguments. */
#include "binding/arguments.h"
#include "binding/topics.h"
#include "ops/along.h"
#include "ops/resolve.h"

/* (array, dtype) */
static int alloc_like(lc_frame *frame) {
  lc_array *out = lc_push_array(frame);
  const lc_array *model = out ? lc_get_array(frame, 1, LC_ON_ARRAYS) : NULL;
  lc_dtype dtype;
  return lc_results(model && lc_get_dtype(frame, 2, &dtype) && lc_array_like(out, model, dtype), 1);
}

/* (array, whether the imaginary) */
static int part(lc_frame *frame) {
  lc_array *view = lc_push_array(frame);
  const lc_array *array = view ? lc_get_array(frame, 1, LC_ON_ARRAYS) : NULL;
  if (!array) return LC_FAILED;
  lc_array chosen = lc_part(array, lua_toboolean(frame->L, 2));
  lc_array_share(view, &chosen);
  return 1;
}

/* (array): a 1-D view of all the memory that it spans, the index there of its first element, and
   its strides. */
static int span(lc_frame *frame) {
  lc_array *view = lc_push_array(frame);
  const lc_array *array = view ? lc_get_array(frame, 1, LC_ON_DENSE) : NULL;
  if (!array) return LC_FAILED;
  lc_span bytes = lc_size(&array->shape) > 0 ? lc_span_of(array) : (lc_span){0};
  lc_array_share(view, array);
  view->offset = bytes.from;
  lc_set_row_major(view, lc_vector((bytes.to - bytes.from) / lc_width(array->dtype)));
  lua_pushinteger(frame->L, (array->offset - bytes.from) / lc_width(array->dtype) + 1);
  for (int d = 0; d < array->shape.ndim; d++) lua_pushinteger(frame->L, array->stride[d]);
  return 2 + array->shape.ndim;
}

/* (dtype, dtype) */
static int promote(lc_frame *frame) {
  lc_dtype a, b;
  if (!lc_get_dtype(frame, 1, &a) || !lc_get_dtype(frame, 2, &b)) return LC_FAILED;
  lua_pushstring(frame->L, lc_dtype_name(lc_promote(a, b)));
  return 1;
}

/* (array, axis, descending, count) */
static int find_best(lc_frame *frame) {
  lc_array *out = lc_push_array(frame);
  const lc_array *array = out ? lc_get_array(frame, 1, LC_ON_DENSE) : NULL;
  lc_axis axis;
  int64_t count;
  return lc_results(array && lc_opt_axis(frame, 2, &axis) && lc_get_count(frame, 4, &count) &&
                        lc_find_best(out, array, axis, lua_toboolean(frame->L, 3), count),
                    1);
}

/* (sorted, values, whether after equal ones) */
static int search(lc_frame *frame) {
  lc_array *out = lc_push_array(frame);
  const lc_array *sorted = out ? lc_get_array(frame, 1, LC_ON_DENSE) : NULL,
                 *values = sorted ? lc_get_array(frame, 2, LC_ON_ARRAYS) : NULL;
  return lc_results(values && lc_check_device(values, 2, lc_device_of(sorted)) &&
                        lc_search(out, sorted, values, lua_toboolean(frame->L, 3)),
                    1);
}

/* (array, axis) */
static int running_product(lc_frame *frame) {
  lc_array *out = lc_push_array(frame);
  const lc_array *array = out ? lc_get_array(frame, 1, LC_ON_ARRAYS) : NULL;
  lc_axis axis;
  return lc_results(array && lc_opt_axis(frame, 2, &axis) && lc_scan(out, LC_PROD, array, axis), 1);
}

/* (jagged) */
static int softmax_rows(lc_frame *frame) {
  lc_array *out = lc_push_array(frame);
  const lc_array *jagged = out ? lc_get_array(frame, 1, LC_ON(LC_JAGGED)) : NULL;
  return lc_results(jagged && lc_softmax_rows(out, jagged), 1);
}

/* (): a table of each dtype's columns, by name. */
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
  static const lc_function functions[] = {
      {"alloc_like", alloc_like, 2, LC_PRIVATE, .moves_complex = true},
      {"part", part, 2, LC_PRIVATE, .moves_complex = true},
      {"span", span, 1, LC_PRIVATE, .moves_complex = true},
      {"promote", promote, 2, LC_PRIVATE, .moves_complex = true},
      {"find_best", find_best, 4, LC_PRIVATE},
      {"search", search, 3, LC_PRIVATE},
      {"running_product", running_product, 2, LC_PRIVATE},
      {"softmax_rows", softmax_rows, 1, LC_PRIVATE},
      {"dtypes", dtypes, 0, LC_PRIVATE},
  };
  LC_DEFINE(L, functions);
}
