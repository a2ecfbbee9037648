/* A step of Adam over many arrays in one command. lua/cuda/nn/optimizers.lua has its definition. */
#include "array/operand.h"
#include "device/queue.h"
#include "ops/primitives.h"

static double real_of(const lc_argument *argument) {
  return lc_cast_value(argument->value, LC_FLOAT64).as.f;
}

/* The list has each array's operands in turn, all of one dtype and device, for the columns of the
   factors from the one after `first`. */
bool lc_primitive_adam(lc_array *factors, const lc_argument *arg) {
  const lc_array *next = arg[2].arrays.items;
  int64_t each = LC_MASTER + lc_is_half(next->dtype), count = arg[2].arrays.count / each;
  lc_command command = {LC_ADAM, (int)(1 + count * LC_ADAM_OPERANDS),
                        .shape = lc_vector(factors->shape.dim[1]),
                        .as.adam = {{real_of(&arg[4]), real_of(&arg[5])}, real_of(&arg[6])}};
  command.operands = lc_new(lc_errors(factors), (size_t)command.count, sizeof(lc_operand));
  if (!command.operands) return false;
  lc_set_operand(command.operands, factors, false);
  for (int64_t i = 0; i < count; i++) {
    lc_operand *own = &command.operands[1 + i * LC_ADAM_OPERANDS];
    int64_t size = lc_size(&next->shape);
    for (int k = 0; k < each; k++) lc_set_operand(&own[k], next++, k != LC_GRADIENT);
    own->stride[0] = size;
    own->value.i = arg[3].integer + i;
  }
  bool ok = lc_enqueue(lc_device_of(factors), &command);
  free(command.operands);
  return ok;
}
