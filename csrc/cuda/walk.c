#include "cuda/walk.h"

#include <stdlib.h>

#include "cuda/gpu.h"

/* The dimension, other than the last, along which some input runs; or -1 if patches cannot help. */
static int transposed_dimension(const lc_command *command) {
  const lc_shape *shape = &command->shape;
  int last = shape->ndim - 1;
  for (int i = 0; last > 0 && shape->dim[last] / LC_QUAD >= LC_PATCH_QUADS && i < command->count;
       i++) {
    const lc_operand *operand = &command->operands[i];
    for (int d = 0; llabs(operand->stride[last]) > 1 && d < last; d++)
      if (llabs(operand->stride[d]) == 1 && shape->dim[d] >= LC_PATCH_ROWS) return d;
  }
  return -1;
}

static lc_port port_for(const lc_operand *operand, const int *order, int ndim) {
  lc_port port = {.data = operand->data, .dtype = operand->dtype, .mode = LC_PORT_STRIDED};
  int64_t misaligned = (int64_t)((uintptr_t)operand->data / (unsigned)lc_width(operand->dtype));
  for (int d = 0; d < ndim; d++) {
    port.stride[d] = operand->stride[order[d]];
    if (d > 0) misaligned |= port.stride[d];
  }
  if (operand->access == LC_IMMEDIATE)
    port = (lc_port){.value = operand->value, .dtype = operand->dtype, .mode = LC_PORT_IMMEDIATE};
  else if (operand->access == LC_BY_ROW) port.mode = LC_PORT_BY_ROW;
  else if (port.stride[0] == 1 && misaligned % LC_QUAD == 0) port.mode = LC_PORT_PACKED;
  return port;
}

int64_t lc_plan_walk(const lc_command *command, lc_walk *walk, lc_port *ports,
                     bool immediates_too) {
  int ndim = command->shape.ndim, turned = transposed_dimension(command), order[LC_MAX_DIMS] = {0};
  for (int d = 0; d < ndim; d++) order[d] = ndim - 1 - d;
  if (turned >= 0) {
    order[ndim - 1 - turned] = order[1];
    order[1] = turned;
  }
  const int64_t *dim = command->shape.dim;
  *walk = (lc_walk){ndim,
                    turned >= 0,
                    1,
                    .rows = dim[order[1]],
                    .columns = dim[order[0]],
                    .index = command->index};
  for (int d = 0; d < ndim; d++) {
    int64_t span = d == 0                    ? LC_QUAD * (walk->patched ? LC_PATCH_QUADS : 1)
                   : d == 1 && walk->patched ? LC_PATCH_ROWS
                                             : 1;
    walk->steps[d] = lc_ceil_div(dim[order[d]], span);
    walk->count *= walk->steps[d];
  }
  for (int i = 0; i < command->count; i++)
    if (immediates_too || command->operands[i].access != LC_IMMEDIATE)
      *ports++ = port_for(&command->operands[i], order, ndim);
  return walk->patched ? walk->count : lc_ceil_div(walk->count, LC_BLOCK);
}
