/* Elementwise operations. A call is resolved once, then either performed or deferred, so eager
   and fused code follow the same rules.

   Here and in operations.h, a closed `out` receives a new array, and an open one is written. */
#ifndef LC_ELEMENTWISE_H
#define LC_ELEMENTWISE_H

#include "core/array.h"

#define LC_MAX_ARITY 3

typedef struct {
  const lc_array *array; /* null for a value */
  lc_value value;
  bool by_row; /* set by resolving: the array has one element for each jagged row */
} lc_input;

static inline lc_input lc_of(const lc_array *array) { return (lc_input){.array = array}; }
static inline lc_input lc_of_value(lc_value value) { return (lc_input){.value = value}; }

typedef struct {
  lc_operation operation;
  lc_dtype result;
  int arity;
  lc_input in[LC_MAX_ARITY];
  lc_device *device;
  lc_shape shape;
  lc_rows *rows;
} lc_call;

/* promote.c */
/* Starts a call: chooses its dtypes and adapts Lua values to them. */
bool lc_resolve_dtypes(lc_error *error, lc_call *call, lc_op op, const lc_input *inputs);

/* resolve.c */
/* Some input is an array, or `out` is open. */
bool lc_resolve(lc_context *context, lc_call *call, lc_op op, const lc_input *inputs,
                const lc_array *out);
lc_call lc_cast_call(const lc_array *array, lc_dtype dtype);
/* The call that writes `source`, which is a function's second argument, into `out`. */
bool lc_resolve_assignment(lc_call *call, const lc_array *out, lc_input source);
bool lc_check_writable(const lc_array *out, int argument, lc_dtype result);
bool lc_check_device(const lc_array *array, int argument, const lc_device *device);
/* Waits unless the rows are shared. */
bool lc_check_rows(const lc_array *jagged, int argument, const lc_rows *rows);

/* elementwise.c */
bool lc_perform(const lc_call *call, lc_array *out);
/* An input as the operand of a command over `shape`. */
void lc_input_operand(lc_operand *operand, const lc_input *input, const lc_shape *shape);
/* Gives an elementwise command the fewest dimensions that describe it, and at least one. */
void lc_simplify(lc_command *command);
/* For inputs that are all values. */
bool lc_apply_to_values(lc_context *context, lc_op op, const lc_input *inputs, lc_value *result);

/* Shorthands for core's own use. */
bool lc_apply(lc_array *out, lc_op op, lc_input a, lc_input b);
bool lc_astype(lc_array *out, const lc_array *array, lc_dtype dtype);
/* A share if the array is contiguous and of that dtype already, else a copy. */
bool lc_contiguous(lc_array *out, const lc_array *array, lc_dtype dtype);
bool lc_assign(const lc_array *out, lc_input source);

#endif
