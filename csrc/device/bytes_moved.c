#include "device/bytes_moved.h"

#include "device/memory/buffer.h"

static int64_t elements_reached(const lc_command *command, const lc_operand *operand) {
  unsigned bent = 0;
  for (unsigned left = operand->breakpoints; left; left &= left - 1)
    bent |= 1u << command->as.program.breakpoints[__builtin_ctz(left)].dim;
  int64_t count = 1;
  for (int d = 0; d < command->shape.ndim; d++)
    count *= operand->stride[d] || bent >> d & 1 ? command->shape.dim[d] : 1;
  return count;
}

static int64_t elements_of_step(const lc_command *command, const lc_step *step) {
  const lc_program *program = &command->as.program;
  switch ((lc_opcode)step->opcode) {
  case LC_LOAD:
  case LC_LOAD_PIECEWISE:
  case LC_STORE: {
    const lc_operand *operand = &command->operands[step->in[LC_OPERAND_AT]];
    return operand->data ? elements_reached(command, operand) : 0;
  }
  case LC_LOAD_BY_ROW: return command->index.rows;
  case LC_GATHER:
  case LC_SCATTER: return lc_size(&command->shape);
  case LC_FOLD:
    if (program->traversal == LC_ALONG_ROWS)
      return command->index.rows * (lc_size(&command->shape) / command->index.size);
    return lc_size(&command->shape) /
           lc_split(&command->shape, program->first, program->end).dim[1];
  case LC_DRAW:
  case LC_INDEX:
  case LC_APPLY:
  case LC_COMPARE:
  case LC_SCAN:
  case LC_MULTIPLY:
  case LC_SPREAD: break;
  }
  return 0;
}

/* What several loads read of one buffer, as a stencil's do, comes from memory once. */
static int64_t traffic_of_program(const lc_command *command) {
  const lc_program *program = &command->as.program;
  int64_t bytes = 0, loaded[LC_MAX_OPERANDS] = {0};
  for (const lc_step *step = program->steps; step < program->steps + program->length; step++) {
    int64_t more = elements_of_step(command, step) * lc_width(step->dtype);
    if (more > 0 && lc_is_load(step)) {
      const lc_buffer *buffer = command->operands[step->in[LC_OPERAND_AT]].buffer;
      int first = 0;
      while (command->operands[first].buffer != buffer) first++;
      loaded[first] += more = lc_min(more, (int64_t)buffer->bytes - loaded[first]);
    }
    bytes += more;
  }
  return bytes;
}

static int64_t traffic_of_routine(const lc_command *command) {
  int64_t bytes = 0;
  for (int i = 0; i < command->count; i++)
    bytes += command->operands[i].stride[0] * lc_width(command->operands[i].dtype);
  return bytes;
}

static int64_t traffic_of_adam(const lc_command *command) {
  int64_t bytes = 0;
  for (int i = 0; i < command->count - 1; i++) {
    const lc_operand *own = &command->operands[1 + i], *first = own - i % LC_ADAM_OPERANDS;
    if (own->buffer) bytes += first->stride[0] * lc_width(own->dtype) * (1 + own->written);
  }
  return bytes;
}

int64_t lc_traffic(const lc_command *command) {
  const lc_operand *operands = command->operands;
  const int64_t *dim = command->shape.dim;
  int64_t width = command->count > 0 ? lc_width(operands[0].dtype) : 0;
  switch (command->kind) {
  case LC_PROGRAM: return traffic_of_program(command);
  case LC_RANGE: return dim[0] * width;
  case LC_SORT_ROWS:
    if (command->as.sort.limit > 0)
      return command->index.size * lc_width(operands[1].dtype) +
             command->index.rows * command->as.sort.limit * width;
    __attribute__((fallthrough));
  case LC_SOFTMAX_ROWS:
  case LC_SCAN_ROWS: return command->index.size * (width + lc_width(operands[1].dtype));
  case LC_TAKE:
  case LC_PUT:
    return command->as.pick.count *
           (lc_width(operands[2].dtype) +
            (2 + (command->as.pick.merge != LC_REPLACE) - command->as.pick.repeats) *
                lc_size(&command->shape) * width);
  case LC_SEARCH: /* each value probes at most 64 */
    return dim[0] * width + (dim[0] + lc_min(dim[1], 64 * dim[0])) * lc_width(operands[1].dtype);
  case LC_INDEX_MASK: return dim[0];
  case LC_COMPACT: return (command->as.kept + (command->count - 2) * dim[0]) * width;
  case LC_COUNT_BEFORE: return 2 * dim[0] * width;
  case LC_LINEAR:
  case LC_MATMUL:
    return (dim[0] * dim[1] * width + (dim[0] + dim[1]) * dim[2] * lc_width(operands[1].dtype)) *
           dim[3];
  case LC_CONVOLVE:
  case LC_ATTEND: return traffic_of_routine(command);
  case LC_ADAM: return traffic_of_adam(command);
  case LC_DECOMPOSE: return 2 * lc_size(&command->shape) * lc_width(operands[1].dtype);
  case LC_TRANSFORM: return dim[0] * width + dim[1] * lc_width(operands[1].dtype);
  case LC_CORRELATE: {
    const int64_t *in = command->as.correlation.in;
    return (lc_size(&command->shape) + in[0] * in[1] * in[2]) * width;
  }
  case LC_FOLLOW_POINTERS: return 2 * command->index.size * dim[0] * width;
  case LC_TRANSFER:
  case LC_FENCE:
  case LC_SIGNAL:
  case LC_COLLECTIVE:
  case LC_POST:
  case LC_PLAN_ROWS:
  case LC_LAUNCH:
  case LC_LOOP:
  case LC_REPLAY: break;
  }
  return 0;
}
