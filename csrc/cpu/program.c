#include "cpu/program.h"

#define COLUMNS 64

/* Values that have been widened, `stride` apart. The first is number `at` of its line. */
typedef struct {
  const lc_scalar *values;
  int64_t stride, at, count;
} run;

LC_INLINE lc_accumulator fold_as(lc_fold_kind kind, const lc_fold *fold, run r) {
  lc_accumulator total = lc_fold_identity(kind);
  for (int64_t k = 0; k < r.count; k++)
    total =
        lc_fold_combine(kind, total, lc_fold_lift(kind, fold, r.values[k * r.stride], r.at + k));
  return total;
}

static lc_accumulator fold_run(const lc_fold *fold, run r) {
  if (r.count > LC_CHUNK) {
    int64_t half = r.count / 2;
    return lc_fold_combine(
        fold->kind, fold_run(fold, (run){r.values, r.stride, r.at, half}),
        fold_run(fold, (run){r.values + half * r.stride, r.stride, r.at + half, r.count - half}));
  }
#define FOLD_AS(kind, ...) \
  case kind: return fold_as(kind, fold, r);
  switch (fold->kind) { LC_FOLD_KINDS(FOLD_AS) }
  __builtin_unreachable();
}

static const lc_fold *fold_of(const lc_command *command, const lc_step *step) {
  return &command->as.program.details[step->in[LC_DETAIL_AT]].fold;
}

static const lc_operand *results_of(const lc_command *command, const lc_step *step) {
  return &command->operands[step->in[LC_OPERAND_AT]];
}

static const lc_scalar *widened(lc_machine *machine, const lc_step *step, int64_t count) {
  return lc_fetch(machine, step, 0, lc_wide_dtype(step->from[0]), count);
}

/* Matrices, or jagged rows, that are in one tile from end to end. */
typedef struct {
  int64_t first, count;
  int64_t length, inner; /* of each matrix */
} whole_lines;

static void fold_whole(lc_machine *machine, const lc_step *step, const lc_tile *tile,
                       whole_lines lines) {
  const lc_command *command = machine->command;
  const lc_fold *fold = fold_of(command, step);
  const lc_operand *out = results_of(command, step);
  const lc_scalar *values = widened(machine, step, tile->width);
  const int64_t *offsets =
      command->as.program.course == LC_ALONG_ROWS ? command->index.offsets : NULL;
  for (int64_t i = lines.first; i < lines.first + lines.count; i++) {
    int64_t length = offsets ? offsets[i + 1] - offsets[i] : lines.length;
    for (int64_t column = 0; length > 0 && column < lines.inner; column++)
      lc_fold_store(fold->kind, fold,
                    fold_run(fold, (run){values + column, lines.inner, 0, length}), 0, length,
                    out->data, i * lines.inner + column);
    values += length * lines.inner;
  }
  machine->values[step->slot] = lc_element(out, lines.first);
}

static void run_whole(lc_machine *machine, int64_t first, int64_t count, whole_lines lines) {
  const lc_command *command = machine->command;
  const lc_program *program = &command->as.program;
  lc_tile elements = {first, count, 1, 0, command->shape.ndim},
          of_lines = {lines.first, lines.count, 1, 0, program->first};
  for (const lc_step *step = program->steps; step < program->steps + program->length; step++) {
    if (step->opcode == LC_FOLD) fold_whole(machine, step, &elements, lines);
    else lc_run_step(machine, step, step->sweeps & LC_PER_LINE ? &of_lines : &elements);
  }
}

/* Neighbouring lines that are too long for a tile. Their elements are `pitch` apart. */
typedef struct {
  int64_t start, width, pitch;
} long_lines;

typedef lc_accumulator totals[LC_MAX_DETAILS][COLUMNS];

static void run_part(lc_machine *machine, long_lines lines, int64_t at, int64_t count,
                     totals sums) {
  const lc_command *command = machine->command;
  const lc_program *program = &command->as.program;
  bool fits = count * lines.width <= LC_TILE, packed = lines.width == lines.pitch;
  lc_tile tile = {lines.start + at * lines.pitch, packed ? count * lines.width : lines.width,
                  packed ? 1 : count, lines.pitch, command->shape.ndim};
  totals later;
  if (!fits) {
    run_part(machine, lines, at, count / 2, sums);
    run_part(machine, lines, at + count / 2, count - count / 2, later);
  }
  for (const lc_step *step = program->steps; step < program->steps + program->length; step++) {
    if (step->opcode != LC_FOLD) {
      if (fits) lc_run_step(machine, step, &tile);
      continue;
    }
    const lc_fold *fold = fold_of(command, step);
    const lc_scalar *values = fits ? widened(machine, step, count * lines.width) : NULL;
    int which = step->in[LC_DETAIL_AT];
    for (int64_t column = 0; column < lines.width; column++)
      sums[which][column] =
          fits ? fold_run(fold, (run){values + column, lines.width, at, count})
               : lc_fold_combine(fold->kind, sums[which][column], later[which][column]);
  }
}

static void run_long(lc_machine *machine, long_lines lines, int64_t length, int64_t place) {
  const lc_command *command = machine->command;
  const lc_program *program = &command->as.program;
  totals sums;
  run_part(machine, lines, 0, length, sums);
  for (const lc_step *step = program->steps; step < program->steps + program->length; step++) {
    for (int64_t column = 0; step->opcode == LC_FOLD && column < lines.width; column++)
      lc_fold_store(step->op, fold_of(command, step), sums[step->in[LC_DETAIL_AT]][column], 0,
                    length, results_of(command, step)->data, place + column);
  }
}

static void run_long_matrix(lc_machine *machine, int64_t start, int64_t length, int64_t inner,
                            int64_t number) {
  for (int64_t column = 0; column < inner; column += COLUMNS)
    run_long(machine, (long_lines){start + column, lc_min(COLUMNS, inner - column), inner}, length,
             number * inner + column);
}

static void run_lines(lc_machine *machine) {
  const lc_program *program = &machine->command->as.program;
  lc_shape three = lc_split(&machine->command->shape, program->first, program->end);
  int64_t outer = three.dim[0], length = three.dim[1], inner = three.dim[2], size = length * inner;
  if (size <= LC_LARGEST_TILE) {
    machine->slot_bytes = 4 * lc_max(LC_TILE, size + size % 2);
    for (int64_t first = 0, count; first < outer; first += count) {
      count = lc_min(lc_max(LC_TILE / size, 1), outer - first);
      run_whole(machine, first * size, count * size, (whole_lines){first, count, length, inner});
    }
    return;
  }
  for (int64_t i = 0; i < outer; i++) run_long_matrix(machine, i * size, length, inner, i);
}

static void run_rows(lc_machine *machine) {
  const lc_row_index *index = &machine->command->index;
  const int64_t *offsets = index->offsets;
  int64_t inner = lc_size(&machine->command->shape) / index->size, most = LC_TILE / inner;
  for (int64_t row = 0, end; row < index->rows; row = end) {
    for (end = row + 1; end < index->rows && offsets[end + 1] - offsets[row] <= most;) end++;
    int64_t count = offsets[end] - offsets[row], start = offsets[row] * inner;
    if (count > most) run_long_matrix(machine, start, count, inner, row);
    else if (count > 0)
      run_whole(machine, start, count * inner, (whole_lines){row, end - row, 0, inner});
  }
}

void lc_cpu_run_program(lc_workspace *workspace, const lc_command *command) {
  lc_machine machine;
  machine.command = command;
  machine.workspace = workspace;
  machine.slot_bytes = (int64_t)4 * LC_TILE;
  switch (command->as.program.course) {
  case LC_ALONG_LINES: run_lines(&machine); break;
  case LC_ALONG_ROWS: run_rows(&machine); break;
  case LC_EACH_ELEMENT:
    for (int64_t first = 0, size = lc_size(&command->shape); first < size; first += LC_TILE)
      run_whole(&machine, first, lc_min(LC_TILE, size - first), (whole_lines){0});
  }
}
