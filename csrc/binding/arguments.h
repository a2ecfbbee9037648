/* Argument checks. None allocates in Lua or raises. An index is that of an argument, or of a value
   that lc_get_options pushed. Those named `opt` leave their result alone for nil. */
#ifndef LC_ARGUMENTS_H
#define LC_ARGUMENTS_H

#include "binding/handle.h"

/* These return false. */
bool lc_refuse(lc_frame *frame, int index, const char *format, ...) LC_PRINTF(3);
bool lc_expected(lc_frame *frame, int index, const char *what);
/* What an error calls the value's type. */
const char *lc_describe(lc_frame *frame, int index);
/* These two, and describing a complex number, ask for the function's complex form. */
bool lc_is_complex_value(lc_frame *frame, int index);
bool lc_check_real(lc_frame *frame, int index, lc_dtype dtype);

/* Whether a table's metatable may give it values that a raw read would miss. */
bool lc_is_proxy(lua_State *L, int table);
#define LC_PROXY_REFUSAL "tables are read without __len and __index; copy this one to a plain list"

/* A number or a boolean. Reports nothing. */
bool lc_to_value(lua_State *L, int index, lc_value *value);
void lc_push_value(lua_State *L, lc_value value);

bool lc_get_value(lc_frame *frame, int index, lc_value *value);
bool lc_get_integer(lc_frame *frame, int index, int64_t *integer);
bool lc_opt_integer(lc_frame *frame, int index, int64_t *integer);
/* An integer that is not negative. */
bool lc_get_count(lc_frame *frame, int index, int64_t *count);
bool lc_get_number(lc_frame *frame, int index, double *number);
bool lc_opt_boolean(lc_frame *frame, int index, bool *boolean);
bool lc_get_function(lc_frame *frame, int index);
/* Refuses a string with a zero byte, calling it an unknown `what`. */
const char *lc_get_name(lc_frame *frame, int index, const char *what);
bool lc_opt_dtype(lc_frame *frame, int index, lc_dtype *dtype);
bool lc_get_dtype(lc_frame *frame, int index, lc_dtype *dtype);
bool lc_opt_axis(lc_frame *frame, int index, lc_axis *axis);
/* One integer or a list of them, none below `least`. */
bool lc_get_integers(lc_frame *frame, int index, int64_t least, lc_shape *list);
lc_device *lc_get_device(lc_frame *frame, int index);

/* `types` is made of LC_ON bits. Refusing a jagged first argument asks for the jagged form. */
lc_handle *lc_get_handle(lc_frame *frame, int index, unsigned types);
lc_array *lc_get_array(lc_frame *frame, int index, unsigned types);
/* An array, a jagged array or a value. */
bool lc_get_input(lc_frame *frame, int index, lc_input *input);
/* Pushes the array at `index`, or a new closed one for nil. Call it before fetching others. */
lc_array *lc_push_out(lc_frame *frame, int index);

/* Pushes the values of an optional table, in the order of `names`, which ends with null. Returns
   the index of the first, or 0. */
int lc_get_options(lc_frame *frame, int index, const char *const *names);

#endif
