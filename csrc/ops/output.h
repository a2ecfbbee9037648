/* For kernels that need a contiguous result of their own dtype, apart from the inputs. */
#ifndef LC_OUTPUT_H
#define LC_OUTPUT_H

#include "array/array.h"

typedef struct {
  lc_dtype dtype;
  lc_shape shape;
  lc_rows *rows;
  const lc_array *inputs[2];
} lc_result;
/* `target` becomes a share of `out` where that will do, and otherwise a new array. */
bool lc_open_target(lc_array *target, const lc_result *result, const lc_array *out, int argument);
bool lc_deliver(lc_array *out, lc_array *target);

#endif
