#include "ops/creation/range.h"

#include "array/operand.h"
#include "device/queue.h"

bool lc_fill_range(const lc_array *out, lc_range range) {
  lc_operand operand = lc_as_target(out);
  lc_command command = {LC_RANGE, 1, &operand, .shape = lc_vector(lc_size(&out->shape)),
                        .as.range = range};
  return command.shape.dim[0] == 0 || lc_enqueue(lc_device_of(out), &command);
}

bool lc_fill_steps(const lc_array *out, int64_t first, int64_t step) {
  return lc_fill_range(out, (lc_range){.first.i = first, .step.i = step});
}
