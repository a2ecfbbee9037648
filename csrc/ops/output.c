#include "ops/output.h"

#include "ops/elementwise.h"

static bool check_out(const lc_result *result, const lc_array *out, int argument) {
  if (!lc_check_device(out, argument, lc_device_of(result->inputs[0])) ||
      !lc_check_writable(out, argument, result->dtype))
    return false;
  if (!out->rows != !result->rows)
    return lc_fail_argument(lc_errors(out), argument, "%s array expected for the result",
                            result->rows ? "jagged" : "dense");
  if (out->rows && !lc_check_rows(out, argument, result->rows)) return false;
  return lc_same_shape(&out->shape, &result->shape) ||
         lc_fail_argument(lc_errors(out), argument, "the result has shape %s, not %s",
                          lc_shape_text(&result->shape).text, lc_shape_text(&out->shape).text);
}

bool lc_open_target(lc_array *target, const lc_result *result, const lc_array *out, int argument) {
  const lc_array *a = result->inputs[0], *b = result->inputs[1];
  if (out->buffer) {
    if (!check_out(result, out, argument)) return false;
    if (out->dtype == result->dtype && lc_is_contiguous(out) && !lc_may_overlap(out, a) &&
        !(b && lc_may_overlap(out, b)))
      return lc_contiguous(target, out, out->dtype);
  }
  if (!lc_array_new(target, lc_device_of(a), result->dtype, result->shape)) return false;
  target->rows = lc_rows_retain(out->buffer ? out->rows : result->rows);
  return true;
}

bool lc_deliver(lc_array *out, lc_array *target) {
  if (out->buffer) return out->buffer == target->buffer || lc_assign(out, lc_of(target));
  lc_array_move(out, target);
  return true;
}
