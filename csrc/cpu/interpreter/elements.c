#include "cpu/interpreter/elements.h"

typedef struct {
  const lc_survey *survey;
  const lc_command *command; /* the survey's, or some of its columns */
  int64_t tile;
  bool by_rows;
} run;

static void run_tiles(const void *argument, lc_worker *worker, int64_t first, int64_t end) {
  const run *r = argument;
  const lc_shape *shape = &r->command->shape;
  const lc_program *program = &r->command->as.program;
  lc_machine machine;
  lc_start_machine(&machine, r->survey, worker, r->tile);
  machine.command = r->command;
  int64_t row = shape->dim[shape->ndim - 1], stop = lc_min(end * r->tile, lc_size(shape));
  for (int64_t at = first * r->tile, count; at < stop; at += count) {
    count = lc_min(lc_min(r->tile, stop - at), r->by_rows ? row - at % row : INT64_MAX);
    lc_tile tile = lc_tile_of(shape->dim, shape->ndim, at, count);
    for (int i = 0; i < program->length; i++) lc_run_step(&machine, &program->steps[i], &tile);
  }
}

/* A long row has tiles to itself, and short ones are whole in theirs. A step takes so little time
   for a byte that it needs many of them. */
static void run_command(lc_thread_pool *pool, const lc_survey *survey, const lc_command *command) {
  int64_t row = command->shape.dim[command->shape.ndim - 1];
  run r = {survey, command, survey->has_only_bytes ? LC_LARGEST_TILE : LC_TILE,
           row >= (survey->has_only_bytes ? LC_LARGEST_TILE / 2 : LC_LONG_ROW)};
  if (row <= r.tile) r.tile -= r.tile % row;
  lc_run_in_parallel(pool, run_tiles, &r, lc_ceil_div(lc_size(&command->shape), r.tile),
                     (double)r.tile * survey->nanoseconds);
}

/* The breakpoints along a long row, as bits, unless some of them repeat. */
static unsigned find_cuts(const lc_command *command) {
  const lc_program *program = &command->as.program;
  int last = command->shape.ndim - 1;
  unsigned cuts = 0;
  for (int i = 0; i < program->breakpoint_count; i++) {
    if (program->breakpoints[i].dim != last) continue;
    if (program->breakpoints[i].repeats) return 0;
    cuts |= 1u << i;
  }
  return command->shape.dim[last] >= LC_LONG_ROW && !command->rows ? cuts : 0;
}

/* The operand from a column on, as far as the next cut. */
static lc_operand from_column(const lc_operand *operand, const lc_breakpoint *breakpoints,
                              unsigned cuts, int last, int64_t column) {
  lc_operand part = *operand;
  int64_t shift = column * part.stride[last];
  for (unsigned left = part.breakpoints & cuts; left; left &= left - 1) {
    const lc_breakpoint *b = &breakpoints[__builtin_ctz(left)];
    if (column < b->start) continue;
    shift += b->jump + b->slope * column;
    part.stride[last] += b->slope;
  }
  part.breakpoints &= (uint16_t)~cuts;
  part.offset += shift * lc_width(part.dtype);
  if (part.data) part.data += shift * lc_width(part.dtype);
  return part;
}

/* Between the breakpoints of a row, its loads can be read in place, and its masks are uniform. So
   each stretch of columns is run on its own. */
void lc_run_elements(lc_thread_pool *pool, const lc_survey *survey) {
  const lc_command *command = survey->command;
  const lc_breakpoint *breakpoints = command->as.program.breakpoints;
  unsigned cuts = find_cuts(command);
  if (!cuts) {
    run_command(pool, survey, command);
    return;
  }
  int last = command->shape.ndim - 1;
  lc_operand operands[LC_MAX_OPERANDS];
  lc_command part = *command;
  part.operands = operands;
  for (int64_t start = 0, end; start < command->shape.dim[last] && !pool->is_interrupted;
       start = end) {
    end = command->shape.dim[last];
    for (unsigned left = cuts; left; left &= left - 1) {
      int64_t cut = breakpoints[__builtin_ctz(left)].start;
      if (cut > start) end = lc_min(end, cut);
    }
    for (int i = 0; i < command->count; i++)
      operands[i] = from_column(&command->operands[i], breakpoints, cuts, last, start);
    part.shape.dim[last] = end - start;
    run_command(pool, survey, &part);
  }
}
