#include <stdlib.h>

#include "cpu/cpu.h"
#include "delayed.h"

static lc_operand new_value(const lc_shape *shape, lc_dtype dtype) {
  lc_operand value = {.data = delayed_new((size_t)(lc_size(shape) * lc_width(dtype))),
                      .dtype = dtype};
  int64_t stride = 1;
  for (int d = shape->ndim - 1; d >= 0; d--) {
    value.stride[d] = stride;
    stride *= shape->dim[d];
  }
  return value;
}

void delayed_interpret(void *cpu, const lc_command *command, const lc_instruction *program,
                       int length) {
  lc_operand *values = delayed_new((size_t)length * sizeof *values);
  const lc_operand *next = command->operands;
  for (int i = 0; i < length; i++) {
    lc_instruction step = program[i];
    lc_operand operands[4];
    lc_command map = {LC_MAP,         2,
                      operands,       command->shape,
                      command->index, .as.operation = {LC_COPY, step.dtype, false}};
    if (step.opcode == LC_STORE) {
      operands[0] = *next++;
      operands[1] = values[step.in[0]];
    } else if (step.opcode == LC_APPLY) {
      operands[0] = values[i] = new_value(&command->shape, step.dtype);
      map.count = 1 + lc_op_describe(step.op)->arity;
      map.as.operation = (lc_operation){step.op, step.compute, step.exact};
      for (int k = 1; k < map.count; k++) operands[k] = values[step.in[k - 1]];
    } else {
      operands[0] = values[i] = new_value(&command->shape, step.dtype);
      operands[1] = *next++;
    }
    lc_cpu_backend.submit(cpu, &map);
  }
  for (int i = 0; i < length; i++) free(values[i].data);
  free(values);
}
