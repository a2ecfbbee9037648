/* Between dense arrays, jagged arrays and pointer tables. */
#include "binding/lists.h"
#include "binding/tables.h"
#include "binding/topics.h"
#include "ops/jagged.h"

/* unflatten, or with a third argument, group. */
static int divide(lc_frame *frame) {
  lc_array *out = lc_push_array(frame), labels = {0};
  const lc_array *values = out ? lc_get_array(frame, 1, LC_ON(LC_ARRAY)) : NULL;
  int64_t rows;
  bool ok = values &&
            lc_get_integer_array(frame, 2, LC_ON(LC_ARRAY), lc_device_of(values), &labels) &&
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
      {"pointers", pointers, 2, LC_PUBLIC},
  };
  LC_DEFINE(L, functions);
}
