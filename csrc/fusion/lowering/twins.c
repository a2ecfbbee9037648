#include "fusion/lowering/twins.h"

static bool are_same_constant(const lc_lowered *program, int a, int b) {
  const lc_use *first = program->numbers[a], *second = program->numbers[b];
  if (program->constants[a].u != program->constants[b].u) return false;
  return first && second ? lc_compares_numbers(first->reader) && lc_compares_numbers(second->reader)
                         : first == second;
}

static bool are_twins(const lc_lowered *program, const lc_step *earlier, lc_step later) {
  for (int k = 0; k < lc_input_count(&later); k++) {
    int a = earlier->in[k] - LC_FIRST_CONSTANT, b = later.in[k] - LC_FIRST_CONSTANT;
    if (a >= 0 && b >= 0 && are_same_constant(program, a, b)) later.in[k] = earlier->in[k];
  }
  return memcmp(earlier, &later, sizeof later) == 0;
}

int lc_find_twin(const lc_lowered *program, const lc_step *step) {
  for (int i = program->command.as.program.length; i-- > 0;) {
    const lc_step *earlier = &program->steps[i];
    if (earlier->opcode == step->opcode && earlier->op == step->op &&
        are_twins(program, earlier, *step))
      return i;
  }
  return -1;
}

void lc_drop_constants_of(lc_lowered *program, const lc_step *step,
                          const lc_expression *expression) {
  int *count = &program->command.as.program.constant_count;
  for (int k = lc_input_count(step); k-- > 0 && *count > 0;) {
    const lc_use *last = program->numbers[*count - 1];
    if (step->in[k] == LC_FIRST_CONSTANT + *count - 1 && (!last || last->reader == expression))
      --*count;
  }
}
