/* How a body in C reads its arguments, which the checker has seen, and refuses them. Nothing here
   allocates in Lua or raises. */
#ifndef LC_READ_ARGUMENT_H
#define LC_READ_ARGUMENT_H

#include "binding/runtime/handle.h"

/* These return false. */
bool lc_refuse(lc_frame *frame, int slot, const char *format, ...) LC_PRINTF(3);
bool lc_expected_for(lc_frame *frame, int slot, int index, const char *what);
static inline bool lc_expected(lc_frame *frame, int slot, const char *what) {
  return lc_expected_for(frame, slot, slot, what);
}
/* Where the script put its options, or would have. */
int lc_options_position(const lc_frame *frame);
/* What an error calls the value's type. */
const char *lc_describe(const lc_frame *frame, int index);
bool lc_check_real(lc_frame *frame, int slot, lc_dtype dtype);

bool lc_is_complex_value(lua_State *L, int index);
/* Reports nothing. */
bool lc_to_complex(lua_State *L, int index, lc_value parts[2]);
#define LC_COMPLEX_REFUSAL "a complex number is { re = number, im = number }"

/* Whether a table's metatable may give it values that a raw read would miss. */
bool lc_is_proxy(lua_State *L, int table);
#define LC_PROXY_REFUSAL "tables are read without __len and __index; copy this one to a plain list"

/* A number or a boolean. Reports nothing. */
bool lc_to_value(lua_State *L, int index, lc_value *value);
void lc_push_value(lua_State *L, lc_value value);
void lc_push_shape(lua_State *L, lc_shape shape);

static inline bool lc_is_given(const lc_frame *frame, int slot) {
  return lua_toboolean(frame->L, slot);
}

/* An integer, or the place of a 'word' from 0. */
static inline int64_t lc_integer_at(const lc_frame *frame, int slot, int64_t absent) {
  return lc_is_given(frame, slot) ? frame->actuals[slot].integer : absent;
}

static inline lc_dtype lc_dtype_at(const lc_frame *frame, int slot, lc_dtype absent) {
  return lc_is_given(frame, slot) ? frame->actuals[slot].dtype : absent;
}

static inline const lc_shape *lc_list_at(const lc_frame *frame, int slot) {
  return lc_is_given(frame, slot) ? &frame->actuals[slot].list : NULL;
}

static inline lc_value lc_value_at(const lc_frame *frame, int slot) {
  lc_value value = {0};
  lc_to_value(frame->L, slot, &value);
  return value;
}

/* These can fail, since a finalizer may have freed the argument after it was checked. */
bool lc_fetch_arrays(lc_frame *frame);
lc_handle *lc_get_handle(lc_frame *frame, int slot);
lc_array *lc_get_array(lc_frame *frame, int slot);
/* An array, a jagged array or a real value. */
bool lc_get_input(lc_frame *frame, int slot, lc_input *input);
lc_device *lc_get_device(lc_frame *frame, int slot);

#endif
