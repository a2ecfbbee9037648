#include "binding/args/array_list.h"

#include <stdlib.h>

#include "binding/args/table_path.h"

lc_array *lc_get_arrays(lc_frame *frame, int index, int64_t *count) {
  lc_path path = {frame, index};
  if (!lc_measure_list(&path, "list of arrays", count)) return NULL;
  lc_array *arrays = lc_new(frame->error, (size_t)*count, sizeof *arrays);
  path.depth = 1;
  for (int64_t i = 0; arrays && i < *count; i++) {
    lua_rawgeti(frame->L, index, path.keys[0] = i + 1);
    const lc_array *array = lc_to_array(frame, -1);
    if (!array || array->rows) {
      lc_expected_at(&path, "dense array");
      free(arrays);
      return NULL;
    }
    arrays[i] = *array;
    lua_pop(frame->L, 1);
  }
  return arrays;
}

bool lc_get_pointers(lc_frame *frame, int index, lc_space space, lc_pointers *out) {
  if (!lua_istable(frame->L, index)) {
    const lc_array *rows = lc_get_array(frame, index);
    return rows && lc_check_real(frame, index, rows->dtype) &&
           lc_pointers_new(out, lc_device_of(rows), space, rows, 1, false);
  }
  int64_t count = 0;
  lc_array *rows = lc_get_arrays(frame, index, &count);
  if (rows && count > 0 && !lc_check_real(frame, index, rows->dtype)) {
    free(rows);
    return false;
  }
  lc_device *device = !rows       ? NULL
                      : count > 0 ? lc_device_of(rows)
                                  : lc_current_device(frame->context);
  bool ok = device && lc_pointers_new(out, device, space, rows, count, true);
  free(rows);
  return ok;
}
