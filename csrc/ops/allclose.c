#include "ops/allclose.h"

#include "device/context.h"
#include "ops/elementwise.h"
#include "ops/generate.h"
#include "ops/reduce.h"

static bool as_doubles(lc_array *out, lc_input input, lc_device *device) {
  if (input.array) return lc_contiguous(out, input.array, LC_FLOAT64);
  return lc_full(out, device, (lc_shape){0}, lc_cast_value(input.value, LC_FLOAT64), LC_FLOAT64);
}

/* |a - b| - rtol |b| is NaN where b is infinite, so there only equality counts. */
bool lc_allclose(lc_context *context, lc_input a, lc_input b, double rtol, double atol,
                 bool *close) {
  lc_device *device =
      a.array || b.array ? lc_device_of(a.array ? a.array : b.array) : lc_host_device(context);
  if (!device) return false;
  lc_array x = {0}, y = {0}, near = {0}, excess = {0}, allowed = {0}, within = {0};
  lc_input none = {0};
  lc_value all = {0};
  bool ok = as_doubles(&x, a, device) && as_doubles(&y, b, device) &&
            lc_apply(&near, LC_EQ, lc_of(&x), lc_of(&y)) &&
            lc_apply(&excess, LC_SUB, lc_of(&x), lc_of(&y)) &&
            lc_apply(&excess, LC_ABS, lc_of(&excess), none) &&
            lc_apply(&allowed, LC_ABS, lc_of(&y), none) &&
            lc_apply(&allowed, LC_MUL, lc_of(&allowed), lc_of_value(lc_real(rtol))) &&
            lc_apply(&excess, LC_SUB, lc_of(&excess), lc_of(&allowed)) &&
            lc_apply(&within, LC_LE, lc_of(&excess), lc_of_value(lc_real(atol))) &&
            lc_apply(&near, LC_BOR, lc_of(&near), lc_of(&within)) &&
            lc_reduce_to_value(LC_ALL, &near, &all);
  *close = all.as.b;
  LC_CLOSE_ALL(&x, &y, &near, &excess, &allowed, &within);
  return ok;
}
