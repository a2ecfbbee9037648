/* Reductions, sorts, indexing and products. */
#include <stdlib.h>

#include "binding/indices.h"
#include "binding/lists.h"
#include "binding/sources.h"
#include "binding/tables.h"
#include "binding/topics.h"
#include "ops/along.h"
#include "ops/concat.h"
#include "ops/indexing.h"
#include "ops/masks.h"
#include "ops/matmul.h"
#include "ops/reduce.h"

/* (a, axis, keep, out, dtype) */
static bool has_one_axis(const lc_frame *frame) {
  bool has_dtype = frame->function->signature.count == 5 && lc_is_given(frame, 5);
  return !has_dtype && (!lc_is_given(frame, 2) || lc_list_at(frame, 2)->ndim == 1);
}

static int reduce(lc_frame *frame) {
  lua_State *L = frame->L;
  lc_reduction reduction = (lc_reduction)frame->function->row.variant;
  const lc_array *array;
  if (lua_isnil(L, 2) && lua_isnil(L, 3) && lua_isnil(L, 4)) {
    lc_value value;
    if (!(array = lc_get_array(frame, 1)) || !lc_reduce_to_value(reduction, array, &value))
      return LC_FAILED;
    lc_push_value(L, value);
    return 1;
  }
  const lc_shape *axes = lc_list_at(frame, 2);
  lc_axis axis = {.given = axes != NULL, .number = axes ? axes->dim[0] : 0};
  lc_array *out = lc_push_out(frame, 4);
  return lc_results(out && (array = lc_get_array(frame, 1)) &&
                        lc_reduce(out, reduction, array, axis, lc_is_given(frame, 3)),
                    1);
}

static bool is_plain_scan(const lc_frame *frame) {
  return !lc_is_given(frame, 3) && !lc_is_given(frame, 4);
}

static int cumsum(lc_frame *frame) {
  lc_array *out = lc_push_array(frame);
  const lc_array *array = out ? lc_get_array(frame, 1) : NULL;
  return lc_results(array && lc_scan(out, LC_SUM, array, lc_axis_at(frame, 2)), 1);
}

static int sort(lc_frame *frame) {
  lc_array *out = lc_push_array(frame);
  const lc_array *array = out ? lc_get_array(frame, 1) : NULL;
  return lc_results(array && lc_sort(out, array, lc_axis_at(frame, 2), lc_is_given(frame, 3),
                                     frame->function->row.variant),
                    1);
}

static bool takes_items(const lc_frame *frame) { return !lc_is_given(frame, 4); }

static int take(lc_frame *frame) {
  lc_array *out = lc_push_out(frame, 3), indices = {0};
  const lc_array *array = out ? lc_get_array(frame, 1) : NULL;
  if (array) lc_watch_indices(frame);
  frame->context->callers.in_rows = frame->function->row.variant;
  bool ok = array && lc_get_integer_array(frame, 2, lc_device_of(array), &indices) &&
            lc_take(out, array, &indices);
  lc_array_close(&indices);
  return lc_results(ok, 1);
}

static lc_merge merge_of(const lc_frame *frame) {
  return (lc_merge)(LC_ADD_TO + lc_integer_at(frame, 4, LC_REPLACE - LC_ADD_TO));
}

static bool merges_natively(const lc_frame *frame) {
  const lc_array *array = lc_to_array(frame, 1);
  lc_merge merge = merge_of(frame);
  return !array || merge == LC_REPLACE ||
         !(lc_is_complex(array->dtype) || (lc_is_half(array->dtype) && merge == LC_ADD_TO));
}

static int put(lc_frame *frame) {
  const lc_array *array = lc_get_array(frame, 1);
  lc_array indices = {0}, listed = {0};
  lc_input values;
  if (array) lc_watch_indices(frame);
  bool ok = array && lc_get_integer_array(frame, 2, lc_device_of(array), &indices) &&
            lc_get_source(frame, 3, array, &listed, &values) &&
            lc_put(array, &indices, values, merge_of(frame));
  LC_CLOSE_ALL(&indices, &listed);
  lua_pushvalue(frame->L, 1);
  return lc_results(ok, 1);
}

static bool is_flat(const lc_frame *frame) { return !lc_is_given(frame, 2); }

static int nonzero(lc_frame *frame) {
  lc_array *out = lc_push_array(frame);
  const lc_array *mask = out ? lc_get_array(frame, 1) : NULL;
  return lc_results(mask && lc_nonzero(out, mask), 1);
}

/* Shapes that do not fit are refused here for all dtypes. */
static bool suits_blas(const lc_frame *frame) {
  const lc_array *a = lc_to_array(frame, 1), *b = lc_to_array(frame, 2),
                 *out = lc_to_array(frame, 3);
  if (!a || !b || !lc_product_shape(a, b, &(lc_shape){0})) return true;
  lc_dtype dtype = lc_promote(a->dtype, b->dtype);
  return lc_kind_of(out ? lc_widen_for(dtype, out->dtype) : dtype) >= LC_KIND_FLOAT;
}

static int matmul(lc_frame *frame) {
  lc_array *out = lc_push_out(frame, 3);
  const lc_array *a = out ? lc_get_array(frame, 1) : NULL, *b = a ? lc_get_array(frame, 2) : NULL;
  return lc_results(b && lc_matmul(out, a, b), 1);
}

static int concat(lc_frame *frame) {
  int64_t count = 0;
  lc_array *out = lc_push_array(frame), *parts = out ? lc_get_arrays(frame, 1, &count) : NULL;
  bool ok = parts && (count > 0 || lc_refuse(frame, 1, "there is nothing to join")) &&
            lc_concat(out, parts, count, lc_integer_at(frame, 2, 1));
  free(parts);
  return lc_results(ok, 1);
}

#define INDICES "indices: array|list|number"
#define REDUCED "(a: real array, axis?: reduced, {axis, keep: boolean, out: real out"

void lc_open_operations(lua_State *L) {
#define REDUCTION(id, name, outcome, ...) \
  {(outcome) == LC_GIVES_TOTAL ? name REDUCED ", dtype: dtype})" : name REDUCED "})", reduce, id, \
   has_one_axis},
#define PRIVATE_REDUCTION(id, name, ...) {"core." name REDUCED "})", reduce, id},
  static const lc_definition reductions[] = {LC_REDUCTIONS(REDUCTION)
                                                 LC_PRIVATE_REDUCTIONS(PRIVATE_REDUCTION)};
  static const lc_definition functions[] = {
      {"cumsum(a: real array, axis?: integer, {axis, dtype: dtype, include_initial: boolean})",
       cumsum, .applies = is_plain_scan},
      {"sort(a: real array, axis?: integer, {axis, descending: boolean})", sort, false},
      {"argsort(a: real array, axis?: integer, {axis, descending: boolean})", sort, true},
      {"take(a: array, " INDICES ", out?: out, {axis: integer, out})", take,
       .applies = takes_items},
      {"core.take_in_rows(a: dense, indices: array, out?: out)", take, true},
      {"put(a: dense, " INDICES ", values: operand|list, mode?: 'add'|'min'|'max')", put,
       .applies = merges_natively},
      {"nonzero(mask: real dense, {split: boolean})", nonzero, .applies = is_flat},
      {"matmul(a: array, b: dense, out?: out, {out})", matmul, .applies = suits_blas},
      {"cuda.concat(list: list, axis?: integer, {axis})", concat},
  };
  LC_DEFINE(L, reductions);
  LC_DEFINE(L, functions);
}
