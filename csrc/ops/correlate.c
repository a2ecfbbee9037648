/* Correlation, tap by tap. */
#include "array/operand.h"
#include "device/queue.h"
#include "ops/elementwise.h"

static void to_three(int64_t *three, const lc_shape *given, int64_t filling) {
  for (int d = 0, own = given->ndim - 3; d < 3; d++, own++)
    three[d] = own < 0 ? filling : given->dim[own];
}

bool lc_primitive_correlate(lc_array *out, const lc_argument *arg) {
  const lc_array *in = arg[1].array, *taps = arg[2].array, *wanted = arg[5].array;
  const lc_shape *shape = &arg[3].list, *start = &arg[4].list;
  lc_array values = {0}, weights = {0}, mask = {0};
  bool ok = lc_array_new(out, lc_device_of(in), in->dtype, *shape) &&
            lc_contiguous(&values, in, in->dtype) && lc_contiguous(&weights, taps, in->dtype) &&
            (!wanted || lc_contiguous(&mask, wanted, LC_BOOL));
  lc_operand operands[] = {lc_as_target(out), lc_as_source(&values), lc_as_source(&weights),
                           lc_as_source(&mask)};
  lc_command command = {LC_CORRELATE, wanted ? 4 : 3, operands, {3}};
  to_three(command.shape.dim, shape, 1);
  to_three(command.as.correlation.in, &in->shape, 1);
  to_three(command.as.correlation.taps, &taps->shape, 1);
  to_three(command.as.correlation.start, start, 0);
  ok = ok && lc_enqueue(lc_device_of(in), &command);
  LC_CLOSE_ALL(&values, &weights, &mask);
  return ok;
}
