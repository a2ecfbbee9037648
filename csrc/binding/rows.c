/* Between dense arrays, jagged arrays and pointer tables. */
#include "ops/rows.h"
#include "binding/lists.h"
#include "binding/tables.h"
#include "binding/topics.h"
#include "device/queue.h"
#include "ops/jagged.h"
#include "ops/masks.h"
#include "ops/resolve.h"

/* unflatten, or with a third argument, group. */
static int divide(lc_frame *frame) {
  lc_array *out = lc_push_array(frame), labels = {0};
  const lc_array *values = out ? lc_get_array(frame, 1) : NULL;
  bool ok =
      values && lc_get_integer_array(frame, 2, lc_device_of(values), &labels) &&
      (frame->function->row.variant ? lc_group(out, values, &labels, lc_integer_at(frame, 3, 0))
                                    : lc_unflatten(out, values, &labels));
  lc_array_close(&labels);
  return lc_results(ok, 1);
}

static int lengths(lc_frame *frame) {
  lc_array *out = lc_push_array(frame);
  const lc_array *jagged = out ? lc_get_array(frame, 1) : NULL;
  return lc_results(jagged && lc_lengths(out, jagged), 1);
}

static int pad(lc_frame *frame) {
  lc_array *out = lc_push_array(frame);
  const lc_array *jagged = out ? lc_get_array(frame, 1) : NULL;
  return lc_results(
      jagged && lc_pad(out, jagged, lc_value_at(frame, 2), lc_integer_at(frame, 3, -1)), 1);
}

static int row_ids(lc_frame *frame) {
  lc_array *out = lc_push_array(frame);
  const lc_array *jagged = out ? lc_get_array(frame, 1) : NULL;
  return lc_results(jagged && lc_row_ids(out, jagged->rows, LC_INT64), 1);
}

/* The next four are for operations written in Lua, which check the arguments. */

/* A view of the values that shares its rows. */
static int with_rows(lc_frame *frame) {
  lc_array *view = lc_push_array(frame);
  const lc_array *values = view ? lc_get_array(frame, 1) : NULL,
                 *model = values ? lc_get_array(frame, 2) : NULL;
  if (!model) return LC_FAILED;
  lc_array_share(view, values);
  view->rows = lc_rows_retain(model->rows);
  return 1;
}

/* It takes the offsets over, which are sound. Rows that a graph had yet to fill in would send
   kernels astray. */
static int with_offsets(lc_frame *frame) {
  lc_array *view = lc_push_array(frame);
  const lc_array *values = view ? lc_get_array(frame, 1) : NULL,
                 *offsets = values ? lc_get_array(frame, 2) : NULL;
  if (!offsets || !lc_check_not_recording(frame->context, "make new rows")) return LC_FAILED;
  lc_array_share(view, values);
  return lc_results(lc_attach_rows(view, offsets, true), 1);
}

static int filter(lc_frame *frame) {
  lc_array *out = lc_push_array(frame);
  const lc_array *array = out ? lc_get_array(frame, 1) : NULL,
                 *mask = array ? lc_get_array(frame, 2) : NULL;
  return lc_results(
      mask && lc_check_device(mask, 2, lc_device_of(array)) && lc_filter(out, array, mask), 1);
}

static int check_rows(lc_frame *frame) {
  const lc_array *model = lc_get_array(frame, 1), *other = model ? lc_get_array(frame, 2) : NULL;
  return lc_results(other && lc_check_device(other, 2, lc_device_of(model)) &&
                        lc_check_rows(other, 2, model->rows),
                    0);
}

static int pointers(lc_frame *frame) {
  lc_handle *handle = lc_push_handle(frame, LC_POINTERS);
  lc_space space = lc_is_given(frame, 2) ? LC_PINNED_MEMORY : LC_DEVICE_MEMORY;
  return lc_results(handle && lc_get_pointers(frame, 1, space, &handle->pointers), 1);
}

void lc_open_rows(lua_State *L) {
  static const lc_definition functions[] = {
      {"cuda.unflatten(values: dense, lengths: dense|list|number)", divide},
      {"cuda.group(values: dense, keys: dense|list|number, nrows: count)", divide, true},
      {":lengths(j: jagged)", lengths},
      {":pad(j: jagged, value: real value, width?: count)", pad},
      {":row_ids(j: jagged)", row_ids},
      {"core.with_rows(values: dense, model: jagged)", with_rows},
      {"core.with_offsets(values: dense, offsets: dense)", with_offsets},
      {"core.compact(a: array, mask: array)", filter},
      {"core.check_rows(model: jagged, other: jagged)", check_rows},
      {"cuda.pointers(rows: array|list, {pinned: boolean})", pointers},
  };
  LC_DEFINE(L, functions);
}
