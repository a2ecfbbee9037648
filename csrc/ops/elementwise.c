#include "ops/elementwise.h"

#include "array/operand.h"
#include "array/promote.h"
#include "device/context.h"

bool lc_apply_to_values(lc_context *context, lc_op op, const lc_input *inputs, lc_value *result) {
  lc_call call;
  if (!lc_resolve_dtypes(&context->error, &call, op, inputs)) return false;
  lc_device *host = lc_host_device(context);
  if (!host) return false;
  *result = (lc_value){call.result, {0}};
  lc_operand operands[1 + LC_MAX_ARITY] = {
      {.data = (char *)&result->as, .dtype = call.result, .written = true}};
  for (int i = 0; i < call.arity; i++) lc_input_operand(&operands[1 + i], &call.in[i], NULL);
  lc_command command = {LC_MAP, 1 + call.arity, operands, .shape = lc_vector(1),
                        .as.operation = call.operation};
  /* The host runs a command at once, and no graph should keep this one. */
  return host->backend->submit(host->self, &command);
}

bool lc_apply(lc_array *out, lc_op op, lc_input a, lc_input b) {
  lc_call call;
  return lc_resolve(lc_device_of(a.array)->context, &call, op, (lc_input[LC_MAX_ARITY]){a, b},
                    out) &&
         lc_perform(&call, out);
}

bool lc_assign(const lc_array *out, lc_input source) {
  lc_call call;
  lc_array target = *out;
  return lc_resolve_assignment(&call, out, source) && lc_perform(&call, &target);
}
