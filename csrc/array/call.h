/* An elementwise call. It is resolved once, whether it then runs at once or is deferred. */
#ifndef LC_CALL_H
#define LC_CALL_H

#include "array/array.h"

typedef struct {
  const lc_array *array; /* null for a value */
  lc_value value;
  bool by_row; /* set by resolving: the array has one element for each jagged row */
} lc_input;

static inline lc_input lc_of(const lc_array *array) { return (lc_input){.array = array}; }
static inline lc_input lc_of_value(lc_value value) { return (lc_input){.value = value}; }

typedef struct { // NOLINT(clang-analyzer-optin.performance.Padding): calls list these in order
  lc_operation operation;
  lc_dtype result;
  int arity;
  lc_input in[LC_MAX_ARITY];
  lc_device *device;
  lc_shape shape;
  lc_rows *rows;
  bool is_terms; /* of a sum that follows at once, so its result is never stored */
} lc_call;

static inline lc_call lc_cast_call(const lc_array *array, lc_dtype dtype) {
  return (lc_call){{LC_COPY, dtype, false}, dtype,        1,          {lc_of(array)},
                   lc_device_of(array),     array->shape, array->rows};
}

#endif
