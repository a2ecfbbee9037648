#include "ops/routines.h"

#include "array/operand.h"
#include "device/library_plans.h"
#include "device/queue.h"
#include "fusion/calls/defer.h"

bool lc_aligned(lc_array *out, const lc_array *in) {
  return (in->offset % LC_ROUTINE_ALIGNMENT == 0 ? lc_contiguous : lc_astype)(out, in, in->dtype);
}

bool lc_takes_routine(lc_device *device, const lc_routine *routine) {
  lc_command command;
  return !lc_use_plan(device, routine, &command) || command.code;
}

bool lc_run_routine(lc_command command, const lc_routine *routine, const lc_array *operands,
                    unsigned written) {
  lc_device *device = lc_device_of(operands);
  lc_operand list[LC_ATTENTION_OPERANDS] = {0};
  for (int i = 0; i < command.count; i++) {
    if (!operands[i].buffer) continue;
    lc_set_operand(&list[i], &operands[i], written >> i & 1);
    list[i].stride[0] = lc_size(&operands[i].shape);
  }
  command.operands = list;
  return lc_use_plan(device, routine, &command) &&
         (command.code || lc_fail(lc_error_of(device), "the library has no method for this")) &&
         lc_enqueue(device, &command);
}
