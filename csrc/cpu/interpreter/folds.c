#include "cpu/interpreter/folds.h"

#include "cpu/interpreter/fold_lanes.h"
#include "cpu/interpreter/scan_lines.h"

#define SHORT_LINE 32  /* is folded in order */
#define LANE_DEPTH 128 /* the most values that a lane takes before halves are joined */

/* After the slots, a worker's room has the lanes of each level of halving. The first worker's then
   has those of a line's parts, where several workers share one line. */
#define LEVELS_BYTES ((size_t)32 * LC_MAX_FOLDS * LC_MOST_LANES * 16)
#define PARTS_BYTES (LC_WORKSPACE_BYTES - LC_SLOTS_BYTES - LEVELS_BYTES)

typedef struct {
  const lc_command *command;
  const lc_survey *survey;
  int64_t outer, length, inner;
  lc_shape lines;  /* the command's, with one element for each line */
  int64_t at_once; /* matrices in a tile */
  bool uses_lines; /* it scans, or goes on with its folds' results */
  int fold_count;
  const lc_step *folds[LC_MAX_FOLDS];
  uint8_t numbers[LC_MAX_DETAILS]; /* among those, of the fold that has each detail */
} run;

static lc_tile tile_of(const lc_shape *shape, int64_t first, int64_t count) {
  return lc_tile_of(shape->dim, shape->ndim, first, count);
}

static const lc_fold *fold_of(const lc_command *command, const lc_step *step) {
  return &command->as.program.details[step->in[LC_DETAIL_AT]].fold;
}

static const lc_operand *results_of(const lc_command *command, const lc_step *step) {
  return &command->operands[step->in[LC_OPERAND_AT]];
}

static lc_dtype lane_dtype(const lc_step *step) {
  return step->from[0] == LC_FLOAT32 ? LC_FLOAT32 : lc_wide_dtype(step->from[0]);
}

LC_WITHIN_LOOPS void fold_short(lc_fold_kind kind, const lc_fold *fold, const void *values,
                                bool is_single, int64_t length, void *results, int64_t place) {
  lc_accumulator total = lc_fold_identity(kind);
  /* Nearly always a plain sum will do. */
  for (int64_t k = 0; kind == LC_SUM_DOUBLE && k < length; k++)
    total.value.f += ((const double *)values)[k];
  bool is_done = kind == LC_SUM_DOUBLE && isfinite(total.value.f);
  if (!is_done) total = lc_fold_identity(kind);
  for (int64_t k = 0; !is_done && k < length; k++) {
    lc_scalar value =
        is_single ? (lc_scalar){.f = ((const float *)values)[k]} : ((const lc_scalar *)values)[k];
    total = lc_fold_combine(kind, total, lc_fold_lift(kind, fold, value, k));
  }
  lc_fold_store(kind, fold, total, 0, length, results, place);
}

/* The same, for many sums of float32, which cannot overflow on the way. */
LC_VECTORIZED static void sum_short_lines(float *results, const float *values, int64_t length,
                                          int64_t count, bool means) {
  double totals[LC_TILE];
  for (int64_t i = 0; i < count; i++) totals[i] = lc_fold_identity(LC_SUM_SINGLE).value.f;
  for (int64_t k = 0; k < length; k++)
    for (int64_t i = 0; i < count; i++) totals[i] += values[i * length + k];
  for (int64_t i = 0; i < count; i++)
    results[i] = (float)(means ? totals[i] / (double)length : totals[i]);
}

static void fold_matrix(const lc_machine *machine, const lc_step *step, const char *values,
                        int64_t length, int64_t inner, int64_t number) {
  const lc_fold *fold = fold_of(machine->command, step);
  void *results = results_of(machine->command, step)->data;
  lc_dtype dtype = lane_dtype(step);
  if (inner == 1 && length < SHORT_LINE) {
#define FOLD_SHORT(kind, ...) \
  case kind: fold_short(kind, fold, values, dtype == LC_FLOAT32, length, results, number); break;
    switch (fold->kind) { LC_FOLD_KINDS(FOLD_SHORT) }
    return;
  }
  for (int64_t column = 0; column < inner; column += LC_MOST_LANES) {
    lc_lanes lanes =
        lc_lanes_in(machine->worker->room + LC_SLOTS_BYTES, fold, dtype,
                    lc_min(LC_MOST_LANES, inner - column), lc_groups_for(length, inner));
    lc_clear_lanes(&lanes, 0);
    lc_add_rows(&lanes, values + column * lc_width(dtype), inner, 0, length);
    lc_join_groups(&lanes);
    lc_store_lanes(&lanes, length, results, number * inner + column);
  }
}

/* The tile has some matrices, or jagged rows, from end to end. */
static void run_whole(lc_machine *machine, const run *r, lc_tile elements, int64_t first,
                      int64_t count) {
  const lc_command *command = r->command;
  const lc_program *program = &command->as.program;
  const int64_t *offsets = program->traversal == LC_ALONG_ROWS ? command->index.offsets : NULL;
  lc_tile of_lines = tile_of(&r->lines, first * r->inner, count * r->inner);
  machine->lines = of_lines.count;
  machine->side_by_side = r->inner;
  for (const lc_step *step = program->steps; step < program->steps + program->length; step++) {
    if (step->opcode == LC_SCAN) lc_scan_tile(machine, step, &elements, r->length, r->inner, true);
    else if (step->opcode != LC_FOLD)
      lc_run_step(machine, step, step->sweeps & LC_PER_LINE ? &of_lines : &elements);
    if (step->opcode != LC_FOLD) continue;
    const char *values = lc_fetch(machine, step, 0, lane_dtype(step), elements.count);
    const lc_fold *fold = fold_of(command, step);
    bool at_once = !offsets && r->inner == 1 && r->length < SHORT_LINE &&
                   fold->kind == LC_SUM_SINGLE && lane_dtype(step) == LC_FLOAT32 &&
                   fold->to == LC_FLOAT32;
    if (at_once)
      sum_short_lines((float *)results_of(command, step)->data + first, (const float *)values,
                      r->length, count, fold->mean);
    for (int64_t i = first, width = lc_width(lane_dtype(step)); !at_once && i < first + count;
         i++) {
      int64_t length = offsets ? offsets[i + 1] - offsets[i] : r->length;
      if (length > 0) fold_matrix(machine, step, values, length, r->inner, i);
      values += length * r->inner * width;
    }
    machine->is_input[step->slot] = false;
    machine->values[step->slot] = lc_element(results_of(command, step), of_lines.first);
  }
}

static void run_small_matrices(const void *argument, lc_worker *worker, int64_t first,
                               int64_t end) {
  const run *r = argument;
  int64_t size = r->length * r->inner;
  lc_machine machine;
  lc_start_machine(&machine, r->survey, worker, size);
  for (int64_t i = first * r->at_once; i < end * r->at_once; i += r->at_once) {
    int64_t count = lc_min(r->at_once, r->outer - i);
    run_whole(&machine, r, tile_of(&r->command->shape, i * size, count * size), i, count);
  }
}

/* Neighbouring columns of a matrix that is too large for a tile. */
typedef struct {
  const run *run;
  int64_t start, length, width, groups, place;
  size_t fold_bytes, bytes; /* of one fold's lanes, and of all the folds' */
  int levels;               /* where workers share it: how often it is halved first */
  char *parts;
} strip;

typedef struct {
  int64_t first, count;
} rows;

static strip strip_of(const run *r, int64_t start, int64_t length, int64_t number, int64_t column) {
  int64_t width = lc_min(LC_MOST_LANES, r->inner - column),
          groups = lc_groups_for(length, r->inner);
  size_t bytes = lc_lanes_bytes(width, groups);
  return (strip){r,      start + column,
                 length, width,
                 groups, number * r->inner + column,
                 bytes,  bytes * (size_t)r->fold_count};
}

static lc_lanes lanes_of(const strip *s, const lc_step *step, char *room) {
  return lc_lanes_in(room + s->run->numbers[step->in[LC_DETAIL_AT]] * s->fold_bytes,
                     fold_of(s->run->command, step), lane_dtype(step), s->width, s->groups);
}

static void join_parts(const strip *s, unsigned sweeps, char *earlier, char *later) {
  for (int i = 0; i < s->run->fold_count; i++) {
    const lc_step *step = s->run->folds[i];
    lc_lanes one = lanes_of(s, step, earlier), other = lanes_of(s, step, later);
    if (step->sweeps & sweeps) lc_join_lanes(&one, &other);
  }
}

static void store_lanes(const strip *s, const lc_step *step, char *room) {
  lc_lanes lanes = lanes_of(s, step, room);
  lc_store_lanes(&lanes, s->length, results_of(s->run->command, step)->data, s->place);
}

static bool is_halved(const strip *s, rows part) { return part.count > LANE_DEPTH * s->groups; }

static rows half_of(rows whole, bool later) {
  int64_t half = whole.count / 128 * 64;
  return later ? (rows){whole.first + half, whole.count - half} : (rows){whole.first, half};
}

/* Leaves the totals in `room`, and uses what follows for the later halves. */
static void fold_part(lc_machine *machine, const strip *s, rows part, char *room) {
  if (is_halved(s, part)) {
    if (part.count * s->width > 1 << 16 && lc_is_interrupted(machine->worker)) return;
    fold_part(machine, s, half_of(part, false), room);
    fold_part(machine, s, half_of(part, true), room + s->bytes);
    join_parts(s, machine->sweeps, room, room + s->bytes);
    return;
  }
  const lc_program *program = &machine->command->as.program;
  int64_t pitch = s->run->inner,
          most = s->width == pitch ? s->run->survey->tile / (pitch * s->groups) * s->groups : 1;
  for (int64_t row = part.first, end = row + part.count, count; row < end; row += count) {
    count = lc_min(most, end - row);
    lc_tile tile = tile_of(&machine->command->shape, s->start + row * pitch, count * s->width);
    for (const lc_step *step = program->steps; step < program->steps + program->length; step++) {
      if (step->sweeps & LC_PER_LINE || !(step->sweeps & machine->sweeps)) continue;
      if (step->opcode == LC_SCAN) lc_scan_tile(machine, step, &tile, count, s->width, row == 0);
      else if (step->opcode != LC_FOLD) lc_run_step(machine, step, &tile);
      if (step->opcode != LC_FOLD) continue;
      lc_lanes lanes = lanes_of(s, step, room);
      if (row == part.first) lc_clear_lanes(&lanes, row);
      lc_add_rows(&lanes, lc_fetch(machine, step, 0, lanes.dtype, tile.count), pitch, row, count);
      if (row + count == end) lc_join_groups(&lanes);
    }
  }
}

/* A sweep's folds are finished, and its values for each line computed, before the next. */
static void run_strip(lc_machine *machine, strip s) {
  const lc_command *command = machine->command;
  const lc_program *program = &command->as.program;
  char *room = machine->worker->room + LC_SLOTS_BYTES;
  lc_tile of_lines = tile_of(&s.run->lines, s.place, s.width);
  machine->lines = machine->side_by_side = s.width;
  for (int sweep = 0; sweep < program->sweeps; sweep++) {
    machine->sweeps = 1u << sweep;
    fold_part(machine, &s, (rows){0, s.length}, room);
    if (machine->worker->pool->is_interrupted) return;
    for (const lc_step *step = program->steps; step < program->steps + program->length; step++) {
      if (!lc_is_of_lines(step) || !(step->sweeps & machine->sweeps)) continue;
      if (step->opcode != LC_FOLD) {
        lc_run_step(machine, step, &of_lines);
        continue;
      }
      store_lanes(&s, step, room);
      machine->is_input[step->slot] = false;
      machine->values[step->slot] = lc_element(results_of(command, step), s.place);
    }
    lc_run_chain(&machine->chain);
  }
  machine->sweeps = ~(unsigned)LC_PER_LINE;
}

static strip numbered_strip(const run *r, int64_t number) {
  int64_t across = lc_ceil_div(r->inner, LC_MOST_LANES), matrix = number / across;
  return strip_of(r, matrix * r->length * r->inner, r->length, matrix,
                  number % across * LC_MOST_LANES);
}

static void run_strips(const void *argument, lc_worker *worker, int64_t first, int64_t end) {
  lc_machine machine;
  lc_start_machine(&machine, ((const run *)argument)->survey, worker, LC_TILE);
  for (int64_t number = first; number < end; number++)
    run_strip(&machine, numbered_strip(argument, number));
}

/* The bits of a part's number say which half to take at each level. */
static void run_parts(const void *argument, lc_worker *worker, int64_t first, int64_t end) {
  const strip *s = argument;
  lc_machine machine;
  lc_start_machine(&machine, s->run->survey, worker, LC_TILE);
  for (int64_t number = first; number < end; number++) {
    rows part = {0, s->length};
    for (int level = s->levels - 1; level >= 0; level--) part = half_of(part, number >> level & 1);
    fold_part(&machine, s, part, worker->room + LC_SLOTS_BYTES);
    memcpy(s->parts + (size_t)number * s->bytes, worker->room + LC_SLOTS_BYTES, s->bytes);
  }
}

/* The parts are joined as one thread would have joined them. An earlier half is never the
   longer. */
static void share_strip(lc_thread_pool *pool, strip s) {
  s.parts = pool->workers->room + LC_SLOTS_BYTES + LEVELS_BYTES;
  for (rows least = {0, s.length}; is_halved(&s, least) && 1 << s.levels < 8 * pool->size &&
                                   s.bytes << (s.levels + 1) <= PARTS_BYTES;
       least = half_of(least, false))
    s.levels++;
  int64_t count = (int64_t)1 << s.levels;
  lc_run_in_parallel(pool, run_parts, &s, count,
                     (double)(s.length * s.width) / (double)count * s.run->survey->nanoseconds);
  if (pool->is_interrupted) return;
  for (int64_t apart = 1; apart < count; apart *= 2)
    for (int64_t i = 0; i < count; i += 2 * apart)
      join_parts(&s, 1, s.parts + (size_t)i * s.bytes, s.parts + (size_t)(i + apart) * s.bytes);
  for (int i = 0; i < s.run->fold_count; i++) store_lanes(&s, s.run->folds[i], s.parts);
}

static void run_lines(lc_thread_pool *pool, run *r) {
  int64_t size = r->length * r->inner, strips = r->outer * lc_ceil_div(r->inner, LC_MOST_LANES);
  if (size <= LC_LARGEST_TILE) {
    r->at_once = size > 2 * (int64_t)LC_LONG_ROW ? 1 : lc_min(r->survey->tile / size, LC_TILE);
    lc_run_in_parallel(pool, run_small_matrices, r, lc_ceil_div(r->outer, r->at_once),
                       (double)(r->at_once * size) * r->survey->nanoseconds);
    return;
  }
  strip first = numbered_strip(r, 0);
  double nanoseconds = (double)(r->length * first.width) * r->survey->nanoseconds;
  if (strips >= pool->size || nanoseconds < 200000 || r->uses_lines)
    lc_run_in_parallel(pool, run_strips, r, strips, nanoseconds);
  else
    for (int64_t number = 0; number < strips; number++)
      share_strip(pool, numbered_strip(r, number));
}

static void run_rows(const void *argument, lc_worker *worker, int64_t first, int64_t last) {
  const run *r = argument;
  const int64_t *offsets = r->command->index.offsets, most = LC_TILE / r->inner;
  lc_machine machine;
  lc_start_machine(&machine, r->survey, worker, LC_TILE);
  for (int64_t row = first, end; row < last; row = end) {
    for (end = row + 1; end < last && offsets[end + 1] - offsets[row] <= most;) end++;
    int64_t count = offsets[end] - offsets[row], start = offsets[row] * r->inner;
    for (int64_t column = 0; count > most && column < r->inner; column += LC_MOST_LANES)
      run_strip(&machine, strip_of(r, start, count, row, column));
    if (count > 0 && count <= most)
      run_whole(&machine, r, tile_of(&r->command->shape, start, count * r->inner), row, end - row);
  }
}

void lc_run_folds(lc_thread_pool *pool, const lc_survey *survey) {
  const lc_command *command = survey->command;
  const lc_program *program = &command->as.program;
  run r = {command, survey};
  for (const lc_step *step = program->steps; step < program->steps + program->length; step++) {
    r.uses_lines |=
        step->sweeps & LC_PER_LINE || step->opcode == LC_SPREAD || step->opcode == LC_SCAN;
    if (step->opcode != LC_FOLD) continue;
    r.numbers[step->in[LC_DETAIL_AT]] = (uint8_t)r.fold_count;
    r.folds[r.fold_count++] = step;
  }
  if (program->traversal == LC_ALONG_ROWS) {
    r.inner = lc_size(&command->shape) / command->index.size;
    lc_run_in_parallel(pool, run_rows, &r, command->index.rows,
                       lc_mean_length(&command->index) * (double)r.inner * survey->nanoseconds + 5);
    return;
  }
  lc_shape three = lc_split(&command->shape, program->first, program->end);
  r.outer = three.dim[0];
  r.length = three.dim[1];
  r.inner = three.dim[2];
  r.lines = command->shape;
  for (int d = program->first; d < program->end; d++) r.lines.dim[d] = 1;
  if (r.inner == 1) r.lines.ndim = program->first;
  run_lines(pool, &r);
}
