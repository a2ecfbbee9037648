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
  const lc_array *values = out ? lc_get_array(frame, 1, LC_ON_DENSE) : NULL;
  int64_t rows;
  bool ok = values && lc_get_integer_array(frame, 2, LC_ON_DENSE, lc_device_of(values), &labels) &&
            (frame->function->arity == 2
                 ? lc_unflatten(out, values, &labels)
                 : lc_get_count(frame, 3, &rows) && lc_group(out, values, &labels, rows));
  lc_array_close(&labels);
  return lc_results(ok, 1);
}

static int lengths(lc_frame *frame) {
  lc_array *out = lc_push_array(frame);
  const lc_array *jagged = out ? lc_get_array(frame, 1, LC_ON(LC_JAGGED)) : NULL;
  return lc_results(jagged && lc_lengths(out, jagged), 1);
}

static int pad(lc_frame *frame) {
  lc_array *out = lc_push_array(frame);
  const lc_array *jagged = out ? lc_get_array(frame, 1, LC_ON(LC_JAGGED)) : NULL;
  lc_value value;
  int64_t width = -1;
  return lc_results(jagged && lc_get_value(frame, 2, &value) &&
                        (lua_isnil(frame->L, 3) || lc_get_count(frame, 3, &width)) &&
                        lc_pad(out, jagged, value, width),
                    1);
}

static int row_ids(lc_frame *frame) {
  lc_array *out = lc_push_array(frame);
  const lc_array *jagged = out ? lc_get_array(frame, 1, LC_ON(LC_JAGGED)) : NULL;
  return lc_results(jagged && lc_row_ids(out, jagged->rows, LC_INT64), 1);
}

/* The next four are for operations written in Lua, which check the arguments. */

/* (values, jagged): a view of the values that shares its rows. */
static int with_rows(lc_frame *frame) {
  lc_array *view = lc_push_array(frame);
  const lc_array *values = view ? lc_get_array(frame, 1, LC_ON_DENSE) : NULL,
                 *model = values ? lc_get_array(frame, 2, LC_ON(LC_JAGGED)) : NULL;
  if (!model) return LC_FAILED;
  lc_array_share(view, values);
  view->rows = lc_rows_retain(model->rows);
  return 1;
}

/* (values, sound offsets, which it takes over). Rows that a graph had yet to fill in would send
   kernels astray. */
static int with_offsets(lc_frame *frame) {
  lc_array *view = lc_push_array(frame);
  const lc_array *values = view ? lc_get_array(frame, 1, LC_ON_DENSE) : NULL,
                 *offsets = values ? lc_get_array(frame, 2, LC_ON_DENSE) : NULL;
  if (!offsets || !lc_check_not_recording(frame->context, "make new rows")) return LC_FAILED;
  lc_array_share(view, values);
  return lc_results(lc_attach_rows(view, offsets, true), 1);
}

/* (array, mask) */
static int filter(lc_frame *frame) {
  lc_array *out = lc_push_array(frame);
  const lc_array *array = out ? lc_get_array(frame, 1, LC_ON_ARRAYS) : NULL,
                 *mask = array ? lc_get_array(frame, 2, LC_ON_ARRAYS) : NULL;
  return lc_results(
      mask && lc_check_device(mask, 2, lc_device_of(array)) && lc_filter(out, array, mask), 1);
}

/* (jagged, jagged) */
static int check_rows(lc_frame *frame) {
  const lc_array *model = lc_get_array(frame, 1, LC_ON(LC_JAGGED)),
                 *other = model ? lc_get_array(frame, 2, LC_ON(LC_JAGGED)) : NULL;
  return lc_results(other && lc_check_device(other, 2, lc_device_of(model)) &&
                        lc_check_rows(other, 2, model->rows),
                    0);
}

static int pointers(lc_frame *frame) {
  static const char *const names[] = {"pinned", NULL};
  int options = lc_get_options(frame, 2, names);
  lc_handle *handle = options ? lc_push_handle(frame, LC_POINTERS) : NULL;
  bool pinned = false;
  return lc_results(handle && lc_opt_boolean(frame, options, &pinned) &&
                        lc_get_pointers(frame, 1, pinned ? LC_PINNED_MEMORY : LC_DEVICE_MEMORY,
                                        &handle->pointers),
                    1);
}

void lc_open_rows(lua_State *L) {
  static const lc_function functions[] = {
      {"unflatten", divide, 2, LC_PUBLIC, .moves_complex = true},
      {"group", divide, 3, LC_PUBLIC, .moves_complex = true},
      {"lengths", lengths, 1, LC_ON(LC_JAGGED), .moves_complex = true},
      {"pad", pad, 3, LC_ON(LC_JAGGED), .moves_complex = true},
      {"row_ids", row_ids, 1, LC_ON(LC_JAGGED), .moves_complex = true},
      {"with_rows", with_rows, 2, LC_PRIVATE, .moves_complex = true},
      {"with_offsets", with_offsets, 2, LC_PRIVATE, .moves_complex = true},
      {"compact", filter, 2, LC_PRIVATE, .moves_complex = true},
      {"check_rows", check_rows, 2, LC_PRIVATE, .moves_complex = true},
      {"pointers", pointers, 2, LC_PUBLIC},
  };
  LC_DEFINE(L, functions);
}
