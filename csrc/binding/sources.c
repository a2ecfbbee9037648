#include "binding/sources.h"

#include "binding/tables.h"
#include "ops/elementwise.h"

bool lc_full_of_complex(lc_frame *frame, int slot, lc_device *device, lc_shape shape,
                        lc_dtype dtype, lc_array *out) {
  lc_value values[2];
  if (!lc_to_complex(frame->L, slot, values)) return lc_refuse(frame, slot, LC_COMPLEX_REFUSAL);
  if (!lc_is_complex(dtype))
    return lc_refuse(frame, slot, "a complex number does not fit %s", lc_dtype_name(dtype));
  return lc_array_new(out, device, dtype, shape) &&
         lc_assign_all((lc_array[]){lc_part(out, 0), lc_part(out, 1)},
                       (lc_input[]){lc_of_value(values[0]), lc_of_value(values[1])}, 2);
}

static bool holds_lists(lua_State *L, int index) {
  bool nested = lua_rawgeti(L, index, 1) == LUA_TTABLE && !lc_is_complex_value(L, -1);
  lua_pop(L, 1);
  return nested;
}

bool lc_get_source(lc_frame *frame, int slot, const lc_array *target, lc_array *made,
                   lc_input *source) {
  lc_device *device = lc_device_of(target);
  if (!lua_istable(frame->L, slot)) return lc_get_input(frame, slot, source);
  *source = lc_of(made);
  if (lc_is_complex_value(frame->L, slot))
    return lc_full_of_complex(frame, slot, device, (lc_shape){0}, target->dtype, made);
  return (target->rows && holds_lists(frame->L, slot) ? lc_jagged_from_table : lc_dense_from_table)(
      frame, slot, device, target->dtype, made);
}
