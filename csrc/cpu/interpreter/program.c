#include "cpu/interpreter/program.h"

#include "cpu/interpreter/elements.h"
#include "cpu/interpreter/folds.h"

void lc_cpu_run_program(lc_thread_pool *pool, lc_maths *maths, const lc_command *command) {
  static const double by_effort[] = {
      [LC_LIGHT] = 0.1, [LC_HEAVY] = 0.3, [LC_TRANSCENDENTAL] = 1, [LC_SLOW] = 4};
  static const lc_maths scalar;
  const lc_program *program = &command->as.program;
  lc_survey survey = {command, command->of_lua_values ? &scalar : maths, .tile = LC_LARGEST_TILE};
  lc_plan_chains(program, survey.roles);
  bool scatters = false;
  for (const lc_step *step = program->steps; step < program->steps + program->length; step++) {
    lc_cost cost = lc_is_operation(step) ? lc_op_describe(step->op)->cost : LC_LIGHT;
    if (cost >= LC_TRANSCENDENTAL || step->opcode == LC_DRAW) lc_open_maths(maths);
    survey.tile = lc_min(survey.tile, 8 * LC_TILE / lc_width(step->dtype));
    survey.checks_indices |= step->opcode == LC_GATHER || step->opcode == LC_SCATTER;
    survey.nanoseconds += step->opcode == LC_DRAW                                ? 5
                          : step->opcode == LC_GATHER || step->opcode == LC_SCAN ? 1
                                                                                 : by_effort[cost];
    scatters |= step->opcode == LC_SCATTER;
  }
  /* Threads would race to add, so this seems too quick to share. */
  if (scatters) survey.nanoseconds = 0;
  (program->traversal == LC_EACH_ELEMENT ? lc_run_elements : lc_run_folds)(pool, &survey);
}
