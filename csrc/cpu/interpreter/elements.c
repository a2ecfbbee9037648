#include "cpu/interpreter/elements.h"

#define WIDEST_GAP 16

typedef struct {
  const lc_survey *survey;
  const lc_command *command; /* the survey's, or a part of it */
  int64_t tile, span;        /* no tile reaches past the end of a span: a row, or all there is */
  /* Null, unless each row stands for a matrix of this command, whose rows are `pitch` apart. */
  const lc_command *gapped;
  int64_t pitch;
} run;

/* What was computed in the gaps is dropped. */
static void store_rows(lc_machine *machine, const run *r, const lc_step *step,
                       const lc_tile *tile) {
  const lc_operand *operand = &r->gapped->operands[step->in[LC_OPERAND_AT]];
  lc_run_chain(&machine->chain);
  if (!operand->data) return;
  const char *values = lc_fetch(machine, step, 0, operand->dtype, tile->count);
  int down = tile->ndim - 1;
  int64_t width = lc_width(operand->dtype),
          offset = tile->at[down] / r->pitch * operand->stride[down];
  for (int d = 0; d < down; d++) offset += tile->at[d] * operand->stride[d];
  for (int64_t at = 0; at < tile->count; at += r->pitch, offset += operand->stride[down])
    memmove(lc_element(operand, offset), values + at * width,
            (size_t)(r->gapped->shape.dim[down + 1] * width));
}

static void run_tile(lc_machine *machine, const run *r, int64_t first, int64_t count) {
  const lc_program *program = &r->command->as.program;
  lc_tile tile = lc_tile_of(r->command->shape.dim, r->command->shape.ndim, first, count);
  for (const lc_step *step = program->steps; step < program->steps + program->length; step++)
    if (r->gapped && step->opcode == LC_STORE) store_rows(machine, r, step, &tile);
    else lc_run_step(machine, step, &tile);
}

static void run_tiles(const void *argument, lc_worker *worker, int64_t first, int64_t end) {
  const run *r = argument;
  lc_machine machine;
  lc_start_machine(&machine, r->survey, worker, r->tile);
  machine.command = r->command;
  int64_t span = r->span, in_a_span = lc_ceil_div(span, r->tile);
  for (int64_t number = first; number < end; number++) {
    int64_t at = number % in_a_span * r->tile;
    run_tile(&machine, r, number / in_a_span * span + at, lc_min(r->tile, span - at));
  }
}

static void share_tiles(lc_thread_pool *pool, const run *r) {
  int64_t span = r->span;
  lc_run_in_parallel(pool, run_tiles, r,
                     lc_size(&r->command->shape) / span * lc_ceil_div(span, r->tile),
                     (double)lc_min(r->tile, span) * r->survey->nanoseconds);
}

/* How far apart the rows are, if all that is read has the same small gap between them; or 0. */
static int64_t find_pitch(const lc_command *command) {
  int last = command->shape.ndim - 1;
  int64_t pitch = 0, row = command->shape.dim[last];
  for (int i = 0; last > 0 && i < command->count; i++) {
    const lc_operand *each = &command->operands[i];
    if (!each->written && each->stride[last] == 1) pitch = each->stride[last - 1];
  }
  if (pitch <= row || pitch - row > lc_min(row / 4, WIDEST_GAP) || command->rows) return 0;
  for (int i = 0; i < command->count; i++) {
    const lc_operand *each = &command->operands[i];
    bool is_even = each->written ? each->stride[last] == 1
                                 : each->stride[last - 1] == pitch * each->stride[last];
    if (!is_even || each->breakpoints) return 0;
  }
  return pitch;
}

/* The inside of a grid is read in place, as one long row with the gaps in it. */
static void run_through_gaps(lc_thread_pool *pool, const lc_survey *survey,
                             const lc_command *command, int64_t pitch) {
  lc_operand operands[LC_MAX_OPERANDS];
  lc_command joined = *command;
  int last = --joined.shape.ndim;
  joined.operands = operands;
  joined.shape.dim[last - 1] =
      (command->shape.dim[last - 1] - 1) * pitch + command->shape.dim[last];
  for (int i = 0; i < command->count; i++) {
    operands[i] = command->operands[i];
    operands[i].stride[last - 1] = operands[i].stride[last];
    if (operands[i].written) operands[i].data = NULL; /* no step may write straight to it */
  }
  share_tiles(pool, &(run){survey, &joined, survey->tile / pitch * pitch,
                           joined.shape.dim[last - 1], command, pitch});
}

/* A long row has tiles to itself, and short ones are whole in theirs. A step takes so little time
   for a byte that it needs many of them. */
static void run_command(lc_thread_pool *pool, const lc_survey *survey, const lc_command *command) {
  int64_t row = command->shape.dim[command->shape.ndim - 1], tile = survey->tile;
  bool is_long = row >= (tile == LC_LARGEST_TILE ? tile / 2 : LC_LONG_ROW);
  int64_t span = is_long ? row : lc_max(lc_size(&command->shape), 1);
  int64_t pitch = row > tile / 4 || survey->checks_indices ? 0 : find_pitch(command);
  if (pitch) run_through_gaps(pool, survey, command, pitch);
  else share_tiles(pool, &(run){survey, command, row <= tile ? tile - tile % row : tile, span});
}

/* The breakpoints along a long dimension, as bits, unless some of them repeat. */
static unsigned find_cuts(const lc_command *command, int dim) {
  const lc_program *program = &command->as.program;
  unsigned cuts = 0;
  for (int i = 0; i < program->breakpoint_count; i++) {
    if (program->breakpoints[i].dim != dim) continue;
    if (program->breakpoints[i].repeats) return 0;
    cuts |= 1u << i;
  }
  return command->shape.dim[dim] >= LC_LONG_ROW && !command->rows ? cuts : 0;
}

/* The operand from a place along a dimension, as far as the next cut. */
static lc_operand from_place(const lc_operand *operand, const lc_breakpoint *breakpoints,
                             unsigned cuts, int dim, int64_t place) {
  lc_operand part = *operand;
  int64_t shift = place * part.stride[dim];
  for (unsigned left = part.breakpoints & cuts; left; left &= left - 1) {
    const lc_breakpoint *b = &breakpoints[__builtin_ctz(left)];
    if (place < b->start) continue;
    shift += b->jump + b->slope * place;
    part.stride[dim] += b->slope;
  }
  part.breakpoints &= (uint16_t)~cuts;
  part.offset += shift * lc_width(part.dtype);
  if (part.data) part.data += shift * lc_width(part.dtype);
  return part;
}

/* Between breakpoints, loads can be read in place, and masks are uniform. So each stretch of this
   dimension, and of those before it, is run on its own. */
static void run_stretches(lc_thread_pool *pool, const lc_survey *survey, const lc_command *command,
                          int dim) {
  const lc_breakpoint *breakpoints = command->as.program.breakpoints;
  unsigned cuts = 0;
  while (dim >= 0 && !(cuts = find_cuts(command, dim))) dim--;
  if (!cuts) {
    run_command(pool, survey, command);
    return;
  }
  lc_operand operands[LC_MAX_OPERANDS];
  lc_command part = *command;
  part.operands = operands;
  for (int64_t start = 0, end; start < command->shape.dim[dim] && !pool->is_interrupted;
       start = end) {
    end = command->shape.dim[dim];
    for (unsigned left = cuts; left; left &= left - 1) {
      int64_t cut = breakpoints[__builtin_ctz(left)].start;
      if (cut > start) end = lc_min(end, cut);
    }
    for (int i = 0; i < part.count; i++)
      operands[i] = from_place(&command->operands[i], breakpoints, cuts, dim, start);
    part.shape.dim[dim] = end - start;
    run_stretches(pool, survey, &part, dim - 1);
  }
}

void lc_run_elements(lc_thread_pool *pool, const lc_survey *survey) {
  run_stretches(pool, survey, survey->command, survey->command->shape.ndim - 1);
}
