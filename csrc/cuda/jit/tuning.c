#include "cuda/jit/tuning.h"

#define MOST_TURNS 4
#define MOST_UNROLLED_STEPS 160
#define MOST_UNROLLED_OPERANDS 20
/* More blocks than this take longer to start than light work takes in them. */
#define MANY_BLOCKS 16384

static int64_t bytes_reached(const lc_command *command, const lc_operand *operand) {
  int64_t bytes = operand->data && operand->access == LC_BY_STRIDE ? lc_width(operand->dtype) : 0;
  for (int d = 0; d < command->shape.ndim; d++)
    bytes *= operand->stride[d] ? command->shape.dim[d] : 1;
  return bytes;
}

/* The memory needs 16 bytes on their way for each thread. A stencil's rows share their loads. */
static int turns_for_elements(lc_layout layout, const lc_command *command) {
  int64_t size = lc_size(&command->shape), bytes = 0;
  for (int i = 0; i < command->count; i++)
    bytes = lc_max(bytes, bytes_reached(command, &command->operands[i]));
  int turns = layout.patched && !layout.down                           ? 1
              : bytes <= size                                          ? MOST_TURNS
              : bytes <= 2 * size || layout.down || layout.few_columns ? 2
                                                                       : 1;
  while (turns > 1 && (turns * command->as.program.length > MOST_UNROLLED_STEPS ||
                       turns * command->count > MOST_UNROLLED_OPERANDS))
    turns /= 2;
  return turns;
}

int lc_choose_turns(lc_layout layout, uint32_t blocks, const lc_command *command) {
  lc_traversal traversal = command->as.program.traversal;
  if (traversal == LC_EACH_ELEMENT) return turns_for_elements(layout, command);
  bool is_light = lc_size(&command->shape) / blocks <= (int64_t)LC_BLOCK * LC_VEC4;
  return traversal == LC_ALONG_LINES && blocks > MANY_BLOCKS && is_light ? MOST_TURNS : 1;
}

uint32_t lc_compiled_blocks(const lc_walk *walk, uint32_t blocks) {
  if (!walk->layout.down) return (uint32_t)lc_ceil_div(blocks, walk->layout.turns);
  int64_t count = walk->count / walk->steps[1] * lc_ceil_div(walk->steps[1], walk->layout.turns);
  return (uint32_t)(walk->layout.patched ? count : lc_ceil_div(count, LC_BLOCK));
}
