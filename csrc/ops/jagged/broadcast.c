#include "ops/jagged/broadcast.h"

#include "array/view.h"
#include "fusion/calls/defer.h"
#include "ops/jagged/row_index.h"
#include "ops/resolve_call.h"

/* Makes `whole` cover the inner shape of one more array. */
static bool widen(lc_shape *whole, lc_rows **rows, const lc_array *array, int argument) {
  if (!array || !array->rows) return true;
  if (!*rows) *rows = array->rows;
  lc_array item = *array;
  lc_select(&item, 0, 0);
  lc_shape before = *whole;
  return lc_broadcast(whole, &item.shape) ||
         lc_fail_argument(lc_errors(array), argument, "inner shapes %s and %s do not broadcast",
                          lc_shape_text(&before).text, lc_shape_text(&item.shape).text);
}

/* Puts axes of length 1 after the first, until there are so many. */
static void raise_to(lc_array *view, int ndim) {
  for (int d = ndim - 1, own = view->shape.ndim - 1; d > 0; d--, own--) {
    view->shape.dim[d] = own > 0 ? view->shape.dim[own] : 1;
    view->stride[d] = own > 0 ? view->stride[own] : 0;
  }
  view->shape.ndim = ndim;
}

/* Gives each item its row's entry, by a deferred gather. Complex numbers go as pairs of parts. */
static bool spread_over(lc_array *out, const lc_array *entries, lc_rows *rows) {
  lc_array ids = {0}, table = lc_part(entries, 0);
  lc_shape shape = entries->shape;
  shape.dim[0] = rows->index.size;
  if (lc_size(&shape) == 0) return lc_array_new(out, lc_device_of(entries), entries->dtype, shape);
  if (lc_is_complex(entries->dtype)) {
    table.stride[table.shape.ndim] = 1;
    table.shape.dim[table.shape.ndim++] = 2;
  }
  lc_shape gathered = table.shape;
  gathered.dim[0] = rows->index.size;
  bool ok = lc_row_ids(&ids, rows, rows->index.rows <= INT32_MAX ? LC_INT32 : LC_INT64) &&
            lc_perform_gather(out, &gathered, &table, &ids);
  if (ok) lc_set_row_major(out, shape);
  out->dtype = entries->dtype;
  lc_array_close(&ids);
  return ok;
}

static bool line_up_dense(lc_array *made, const lc_array *array, int argument, lc_rows *rows,
                          const lc_shape *inner) {
  lc_array view = *array;
  lc_shape by_row = {inner->ndim + 1, {rows->index.rows}},
           whole = {inner->ndim + 2, {rows->index.rows, 1}};
  for (int d = 0; d < inner->ndim; d++) by_row.dim[d + 1] = whole.dim[d + 2] = inner->dim[d];
  if (!lc_check_device(array, argument, rows->offsets->device)) return false;
  if (lc_same_shape(&view.shape, &by_row)) return spread_over(made, &view, rows);

  /* Broadcasting would take it along the last axis, if that happened to be as long. */
  if (array->per_row_of == rows->id && view.shape.ndim == 1 &&
      view.shape.dim[0] == rows->index.rows && rows->index.rows > 1)
    return lc_fail_argument(lc_errors(array), argument,
                            "a value for each row needs an axis of 1 for the items and for each "
                            "inner axis, as from reshape {#j, 1, 1}");
  lc_shape joint = whole;
  if (!lc_broadcast(&joint, &view.shape) || joint.ndim > whole.ndim ||
      joint.dim[0] != whole.dim[0] || joint.dim[1] != 1)
    return lc_fail_argument(
        lc_errors(array), argument, "shape %s, or one that broadcasts against %s, expected, got %s",
        lc_shape_text(&by_row).text, lc_shape_text(&whole).text, lc_shape_text(&view.shape).text);
  if (view.shape.ndim == whole.ndim) {
    lc_swap_axes(&view, 0, 1);
    lc_select(&view, 0, 0);
    if (view.shape.dim[0] != 1) return spread_over(made, &view, rows);
  }
  lc_array_share(made, &view);
  return true;
}

bool lc_line_up(lc_input *inputs, int count, int first, const lc_array *out, lc_array *made) {
  lc_shape inner = {0};
  lc_rows *rows = NULL;
  for (int i = 0; i <= count; i++)
    if (!widen(&inner, &rows, i < count ? inputs[i].array : out, first + i)) return false;
  for (int i = 0; rows && i < count; i++) {
    const lc_array *array = inputs[i].array;
    if (!array) continue;
    if (array->rows) {
      lc_array_share(&made[i], array);
      raise_to(&made[i], inner.ndim + 1);
    } else if (!line_up_dense(&made[i], array, first + i, rows, &inner)) {
      return false;
    }
    inputs[i].array = &made[i];
  }
  return true;
}
