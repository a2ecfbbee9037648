/* Reductions, sorts, indexing and products. */
#include <stdlib.h>
#include <string.h>

#include "binding/indices.h"
#include "binding/lists.h"
#include "binding/tables.h"
#include "binding/topics.h"
#include "ops/allclose.h"
#include "ops/along.h"
#include "ops/concat.h"
#include "ops/indexing.h"
#include "ops/masks.h"
#include "ops/matmul.h"
#include "ops/reduce.h"

static int reduce(lc_frame *frame) {
  static const char *const names[] = {"axis", "keep", "out", "dtype", NULL};
  lua_State *L = frame->L;
  lc_reduction reduction = (lc_reduction)frame->function->variant;
  const lc_array *array;
  if (lua_istable(L, 3) || (lua_istable(L, 2) && lua_rawlen(L, 2) > 0)) return lc_delegate(frame);
  if (!lua_isnil(L, 3))
    return lc_results(lc_refuse(frame, 3, "one argument too many; use {axis =, keep =, out =}"), 0);
  if (lua_isnil(L, 2)) {
    lc_value value;
    if (!(array = lc_get_array(frame, 1, LC_ON_ARRAYS)) ||
        !lc_reduce_to_value(reduction, array, &value))
      return LC_FAILED;
    lc_push_value(L, value);
    return 1;
  }
  /* A bare axis is read as if it began the options. */
  int first = lua_istable(L, 2) ? lc_get_options(frame, 2, names) : 2;
  if (first == 2) lua_settop(L, 5);
  if (first && (lua_istable(L, first) || !lua_isnil(L, first + 3))) return lc_delegate(frame);
  lc_array *out = first ? lc_push_out(frame, first + 2) : NULL;
  lc_axis axis;
  bool keep = false;
  bool ok = out && (array = lc_get_array(frame, 1, LC_ON_ARRAYS)) &&
            lc_opt_axis(frame, first, &axis) && lc_opt_boolean(frame, first + 1, &keep) &&
            lc_reduce(out, reduction, array, axis, keep);
  return lc_results(ok, 1);
}

/* The second argument is an axis, or a table that may have one. */
static bool get_axis(lc_frame *frame, lc_axis *axis) {
  static const char *const names[] = {"axis", NULL};
  int index = lua_istable(frame->L, 2) ? lc_get_options(frame, 2, names) : 2;
  return index && lc_opt_axis(frame, index, axis);
}

static int cumsum(lc_frame *frame) {
  static const char *const names[] = {"axis", "dtype", "include_initial", NULL};
  lua_State *L = frame->L;
  int first = lua_istable(L, 2) ? lc_get_options(frame, 2, names) : 2;
  if (first > 2 && !(lua_isnil(L, first + 1) && lua_isnil(L, first + 2))) return lc_delegate(frame);
  lc_axis axis;
  lc_array *out = first && lc_opt_axis(frame, first, &axis) ? lc_push_array(frame) : NULL;
  const lc_array *array = out ? lc_get_array(frame, 1, LC_ON_ARRAYS) : NULL;
  return lc_results(array && lc_scan(out, LC_SUM, array, axis), 1);
}

static int sort(lc_frame *frame) {
  static const char *const names[] = {"axis", "descending", NULL};
  lua_State *L = frame->L;
  bool alone = lua_istable(L, 2) && lua_isnil(L, 3), bare = !alone && !lua_isnil(L, 2),
       descending = false;
  int options = lc_get_options(frame, alone ? 2 : 3, names);
  lc_array *out = options ? lc_push_array(frame) : NULL;
  const lc_array *array = out ? lc_get_array(frame, 1, LC_ON_ARRAYS) : NULL;
  lc_axis axis;
  bool ok = array && lc_opt_axis(frame, bare ? 2 : options, &axis) &&
            (!bare || lua_isnil(L, options) || lc_refuse(frame, 3, "the axis is given twice")) &&
            lc_opt_boolean(frame, options + 1, &descending) &&
            lc_sort(out, array, axis, descending, frame->function->variant);
  return lc_results(ok, 1);
}

static int take(lc_frame *frame) {
  if (lua_istable(frame->L, 3)) return lc_delegate(frame);
  lc_array *out = lc_push_out(frame, 3), indices = {0};
  const lc_array *array = out ? lc_get_array(frame, 1, LC_ON_DENSE) : NULL;
  if (array) lc_watch_indices(frame);
  frame->context->callers.in_rows = frame->function->variant;
  bool ok = array && lc_get_integer_array(frame, 2, LC_ON_ARRAYS, lc_device_of(array), &indices) &&
            lc_take(out, array, &indices);
  lc_array_close(&indices);
  return lc_results(ok, 1);
}

static bool opt_merge(lc_frame *frame, lc_merge *merge) {
  static const char *const modes[] = {
      [LC_ADD_TO] = "add", [LC_KEEP_LEAST] = "min", [LC_KEEP_GREATEST] = "max"};
  *merge = LC_REPLACE;
  if (lua_isnil(frame->L, 4)) return true;
  const char *mode = lc_get_name(frame, 4, "mode");
  for (size_t i = 0; mode && i < sizeof modes / sizeof *modes; i++)
    if (modes[i] && strcmp(mode, modes[i]) == 0) *merge = (lc_merge)i;
  return mode &&
         (*merge != LC_REPLACE ||
          lc_refuse(frame, 4, "unknown mode '%.40s'; use 'add', 'min' or 'max', or leave it out",
                    mode));
}

static int put(lc_frame *frame) {
  const lc_array *array = lc_get_array(frame, 1, LC_ON_DENSE);
  lc_merge merge;
  lc_array indices = {0}, listed = {0};
  lc_input values = lc_of(&listed);
  if (array) lc_watch_indices(frame);
  bool ok = array && opt_merge(frame, &merge) &&
            (merge == LC_REPLACE || lc_check_real(frame, 1, array->dtype)) &&
            lc_get_integer_array(frame, 2, LC_ON_ARRAYS, lc_device_of(array), &indices) &&
            (lua_istable(frame->L, 3)
                 ? lc_dense_from_table(frame, 3, lc_device_of(array), array->dtype, &listed)
                 : lc_get_input(frame, 3, &values)) &&
            lc_put(array, &indices, values, merge);
  LC_CLOSE_ALL(&indices, &listed);
  lua_pushvalue(frame->L, 1);
  return lc_results(ok, 1);
}

static int nonzero(lc_frame *frame) {
  if (lua_istable(frame->L, 2)) return lc_delegate(frame);
  if (!lua_isnil(frame->L, 2))
    return lc_results(lc_refuse(frame, 2, "one argument too many; " LC_NO_OUT), 0);
  lc_array *out = lc_push_array(frame);
  const lc_array *mask = out ? lc_get_array(frame, 1, LC_ON_DENSE) : NULL;
  return lc_results(mask && lc_nonzero(out, mask), 1);
}

static int matmul(lc_frame *frame) {
  lc_array *out = lc_push_out(frame, 3);
  const lc_array *a = out ? lc_get_array(frame, 1, LC_ON_DENSE) : NULL,
                 *b = a ? lc_get_array(frame, 2, LC_ON_DENSE) : NULL;
  if (!b) return LC_FAILED;
  lc_dtype dtype = lc_promote(a->dtype, b->dtype);
  if (lc_is_float(dtype) || lc_is_complex(dtype)) return lc_results(lc_matmul(out, a, b), 1);
  return lc_product_shape(a, b, &(lc_shape){0}) ? lc_delegate(frame) : LC_FAILED;
}

static int concat(lc_frame *frame) {
  int64_t count = 0;
  lc_axis axis;
  lc_array *out = get_axis(frame, &axis) ? lc_push_array(frame) : NULL,
           *parts = out ? lc_get_arrays(frame, 1, &count) : NULL;
  bool ok = parts && (count > 0 || lc_refuse(frame, 1, "there is nothing to join")) &&
            lc_concat(out, parts, count, axis.given ? axis.number : 1);
  free(parts);
  return lc_results(ok, 1);
}

static bool opt_tolerance(lc_frame *frame, int index, double *tolerance) {
  return lua_isnil(frame->L, index) ||
         (lc_get_number(frame, index, tolerance) &&
          (*tolerance >= 0 || lc_refuse(frame, index, "a tolerance cannot be negative or NaN")));
}

static int allclose(lc_frame *frame) {
  static const char *const names[] = {"rtol", "atol", NULL};
  int options = lc_get_options(frame, 3, names);
  double rtol = 1e-5, atol = 1e-8;
  lc_input a, b;
  bool close = false;
  bool ok = options && lc_get_input(frame, 1, &a) && lc_get_input(frame, 2, &b) &&
            opt_tolerance(frame, options, &rtol) && opt_tolerance(frame, options + 1, &atol) &&
            lc_allclose(frame->context, a, b, rtol, atol, &close);
  lua_pushboolean(frame->L, close);
  return lc_results(ok, 1);
}

void lc_open_operations(lua_State *L) {
#define REDUCTION(id, name, ...) \
  {name, reduce, 3, LC_PUBLIC | LC_ON_ARRAYS, id, .surplus = "use {axis =, keep =, out =}"},
  static const lc_function reductions[] = {LC_REDUCTIONS(REDUCTION)};
  static const lc_function functions[] = {
      {"cumsum", cumsum, 2, LC_PUBLIC | LC_ON_ARRAYS, .surplus = LC_NO_OUT},
      {"sort", sort, 3, LC_PUBLIC | LC_ON_ARRAYS, false, .surplus = LC_NO_OUT},
      {"argsort", sort, 3, LC_PUBLIC | LC_ON_ARRAYS, true, .surplus = LC_NO_OUT},
      {"allclose", allclose, 3, LC_PUBLIC | LC_ON_ARRAYS},
      {"take", take, 3, LC_PUBLIC | LC_ON_DENSE, .moves_complex = true},
      {"take_in_rows", take, 3, LC_PRIVATE, true, .moves_complex = true},
      {"put", put, 4, LC_PUBLIC | LC_ON_DENSE, .moves_complex = true},
      {"nonzero", nonzero, 2, LC_PUBLIC | LC_ON_DENSE, .surplus = LC_NO_OUT},
      {"matmul", matmul, 3, LC_PUBLIC | LC_ON_DENSE, .moves_complex = true},
      {"concat", concat, 2, LC_PUBLIC, .surplus = LC_NO_OUT, .moves_complex = true},
  };
  LC_DEFINE(L, reductions);
  LC_DEFINE(L, functions);
}
