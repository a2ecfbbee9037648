#include "fusion/lowering/lower.h"

#include "fusion/lowering/slot_allocation.h"
#include "fusion/lowering/special_numbers.h"
#include "fusion/lowering/twins.h"

/* Until slots are assigned, an input is the number of the step that gives it. */
typedef struct {
  lc_lowered *out;
  lc_program *program;
  const lc_cone *cone; /* null in a trial */
  lc_expansion *expansion;
  const lc_shape *shape; /* of the member being written */
  int words;             /* that are left for operands and breakpoints */
  int most_steps, folds_and_draws;
  bool full, may_share, has_shared;
  uint8_t per_line; /* LC_PER_LINE while the member being written has one value for each line */
  int16_t loaded_as[LC_MAX_OPERANDS];
} writer;

typedef struct {
  int number;
  lc_dtype dtype;
} value;

/* The next place in a table. A full program goes on being written over its first entries. */
static int claim(writer *w, int *count, int most) {
  if (*count < most) return (*count)++;
  w->full = true;
  return 0;
}

static void spend_words(writer *w, size_t count) { w->full |= (w->words -= (int)count) < 0; }

static value emit(writer *w, lc_step step) {
  int number = claim(w, &w->program->length, w->most_steps);
  step.sweeps = w->per_line;
  w->out->steps[number] = step;
  return (value){number, step.dtype};
}

static lc_step step_on(lc_opcode opcode, lc_dtype dtype, value input) {
  return (lc_step){(uint8_t)opcode, .dtype = (uint8_t)dtype, .in = {(uint8_t)input.number},
                   .from = {(uint8_t)input.dtype}};
}

/* A member that has one value for each line has dimensions of its own. */
static int dim_in_program(const writer *w, int d) {
  return w->per_line ? lc_dim_in_whole(d, w->shape, &w->cone->model->shape, w->cone->fold->axes)
                     : d;
}

static const lc_operand *in_program(const writer *w, const lc_operand *operand, lc_operand *room) {
  if (!w->per_line) return operand;
  *room = *operand;
  memset(room->stride, 0, sizeof room->stride);
  for (int d = 0; d < w->shape->ndim; d++)
    if (w->shape->dim[d] > 1) room->stride[dim_in_program(w, d)] = operand->stride[d];
  return room;
}

static lc_operand *add_operand(writer *w, const lc_operand *operand, lc_step *step) {
  int place = claim(w, &w->out->command.count, LC_MAX_OPERANDS);
  spend_words(w, 1 + (size_t)lc_max(w->out->command.shape.ndim, 1));
  lc_operand *added = &w->out->operands[place];
  *added = *operand;
  w->loaded_as[place] = -1;
  w->out->writers[place] = NULL;
  step->in[LC_OPERAND_AT] = (uint8_t)place;
  return added;
}

static void add_detail(writer *w, const lc_expression *expression, lc_step *step) {
  int place = claim(w, &w->program->detail_count, LC_MAX_DETAILS);
  /* More draws would take too long to compile. */
  if (step->opcode == LC_FOLD || step->opcode == LC_DRAW)
    claim(w, &w->folds_and_draws, LC_MAX_FOLDS);
  if (place >= LC_MAX_FOLDS) spend_words(w, sizeof(lc_detail) / sizeof(int64_t));
  step->in[LC_DETAIL_AT] = (uint8_t)place;
  w->out->details[place] = lc_detail_of(expression);
  w->out->detailed[place] = expression;
}

static value constant(writer *w, const lc_operand *operand, const lc_use *use) {
  int place = claim(w, &w->program->constant_count, LC_MAX_CONSTANTS);
  w->out->constants[place] = lc_constant_of(operand);
  w->out->numbers[place] = use;
  return (value){LC_FIRST_CONSTANT + place, operand->dtype};
}

static value fixed_constant(writer *w, lc_value number, lc_dtype dtype) {
  return constant(w, &(lc_operand){.dtype = dtype, .value = lc_cast_value(number, dtype).as}, NULL);
}

/* What the script works out twice, as in a helper that it calls for each field, is one step. */
static value emit_once(writer *w, lc_step step, const lc_expression *expression) {
  step.sweeps = w->per_line;
  int twin = w->may_share && !w->full ? lc_find_twin(w->out, &step) : -1;
  if (twin < 0) return emit(w, step);
  lc_drop_constants_of(w->out, &step, expression);
  w->has_shared = true;
  return (value){twin, step.dtype};
}

static value load(writer *w, const lc_operand *given) {
  lc_operand room;
  const lc_operand *operand = in_program(w, given, &room);
  size_t strides = (size_t)w->out->command.shape.ndim * sizeof(int64_t);
  for (int place = 0; place < w->out->command.count; place++) {
    const lc_operand *other = &w->out->operands[place];
    int number = w->loaded_as[place];
    if (number >= 0 && other->buffer == operand->buffer && other->offset == operand->offset &&
        other->access == operand->access && other->dtype == operand->dtype &&
        other->breakpoints == operand->breakpoints && w->out->steps[number].sweeps == w->per_line &&
        memcmp(other->stride, operand->stride, strides) == 0)
      return (value){number, operand->dtype};
  }
  lc_step step = {operand->access == LC_BY_ROW      ? LC_LOAD_BY_ROW
                  : operand->access == LC_OWN_INDEX ? LC_INDEX
                  : operand->breakpoints            ? LC_LOAD_PIECEWISE
                                                    : LC_LOAD,
                  .dtype = (uint8_t)operand->dtype};
  add_operand(w, operand, &step);
  value loaded = emit(w, step);
  w->loaded_as[step.in[LC_OPERAND_AT]] = (int16_t)loaded.number;
  return loaded;
}

/* Operands share them, as the taps of a stencil do. */
static unsigned add_breakpoint(writer *w, lc_breakpoint breakpoint) {
  int place = 0, *count = &w->program->breakpoint_count;
  breakpoint.dim = dim_in_program(w, breakpoint.dim);
  while (place < *count && memcmp(&w->out->breakpoints[place], &breakpoint, sizeof breakpoint) != 0)
    place++;
  if (place == *count) {
    w->out->breakpoints[place = claim(w, count, LC_MAX_BREAKPOINTS)] = breakpoint;
    spend_words(w, sizeof breakpoint / sizeof(int64_t));
  }
  return 1u << place;
}

static value load_at(writer *w, const lc_use *use, const lc_index *index) {
  lc_operand operand = use->operand;
  operand.offset = index->offset * lc_width(operand.dtype);
  memcpy(operand.stride, index->stride, sizeof operand.stride);
  operand.breakpoints = 0;
  for (int i = 0; i < index->count; i++)
    operand.breakpoints |= add_breakpoint(w, index->breakpoints[i]);
  return load(w, &operand);
}

/* Here and below, `at` is the index at which the reader is computed, or null for its own. */
static bool find_index(writer *w, lc_index *index, const lc_use *use, const lc_index *at) {
  lc_index own;
  lc_index_of(at ? &own : index, use);
  w->full |= at && !lc_compose_again(&use->reader->device->pending->indices, index, at, w->shape,
                                     &own, &use->reader->shape);
  return !w->full;
}

static value apply(writer *w, const lc_expression *expression, const lc_index *at);

static value expand(writer *w, lc_expression *expression, const lc_index *index) {
  lc_instance *first = w->expansion->instances, *found = first;
  for (; found < first + w->expansion->count; found++)
    if (found->expression == expression && found->per_line == (w->per_line != 0) &&
        memcmp(&found->index, index, lc_index_bytes(index)) == 0)
      return (value){found->value, expression->dtype};
  claim(w, &w->expansion->count, (int)lc_min(LC_MAX_INSTANCES, 2 * (int64_t)w->most_steps));
  if (w->full) return (value){0};
  found->expression = expression;
  memcpy(&found->index, index, lc_index_bytes(index));
  found->per_line = w->per_line;
  found->first_step = w->program->length;
  found->value = apply(w, expression, index).number;
  found->end_step = w->program->length;
  return (value){found->value, expression->dtype};
}

static value input_at(writer *w, const lc_use *use, const lc_index *at) {
  lc_expression *source = lc_source_of(use);
  lc_index index;
  bool is_same = at && source && use->dependency == LC_SAME_INDEX;
  if (w->full || (!is_same && !find_index(w, &index, use, at))) return (value){0};
  if (!source || (!w->cone && source->kept)) return load_at(w, use, is_same ? at : &index);
  w->full |= !lc_can_expand(use, source);
  return expand(w, source, is_same ? at : &index);
}

static value input(writer *w, const lc_use *use, const lc_index *at) {
  const lc_expression *source = lc_source_of(use);
  if (use->operand.access == LC_IMMEDIATE) return constant(w, &use->operand, use);
  if (at || (source ? use->dependency == LC_OTHER_INDEX : use->operand.breakpoints))
    return input_at(w, use, at);
  if (!source) return load(w, &use->operand);
  value computed = {source->value, source->dtype};
  return use->dependency == LC_SAME_INDEX ? computed
                                          : emit(w, step_on(LC_SPREAD, source->dtype, computed));
}

static value copy(writer *w, value from, lc_dtype dtype) {
  lc_step step = step_on(LC_APPLY, dtype, from);
  step.op = LC_COPY;
  step.compute = (uint8_t)dtype;
  return emit_once(w, step, NULL);
}

static value cast(writer *w, value from, lc_dtype dtype) {
  return from.dtype == dtype ? from : copy(w, from, dtype);
}

/* Folds, scans and gathers take no constants. */
static value in_slot(writer *w, value from, lc_dtype dtype) {
  return (from.number < LC_FIRST_CONSTANT ? cast : copy)(w, from, dtype);
}

static value pass_on(writer *w, const lc_expression *expression, const lc_use *use,
                     const lc_index *at) {
  value copied = input(w, use, at);
  return expression->target ? copied : cast(w, copied, expression->dtype);
}

static value apply(writer *w, const lc_expression *expression, const lc_index *at) {
  lc_operation operation = expression->operation;
  const lc_use *uses = expression->in;
  if (operation.op == LC_COPY) return pass_on(w, expression, uses, at);
  /* A slice of a join may lie within one part. */
  lc_index mask;
  bool joins = uses->operand.access == LC_OWN_INDEX && find_index(w, &mask, uses, at);
  if (joins && lc_is_constant(&mask))
    return pass_on(w, expression, uses + (mask.offset ? 1 : 2), at);
  lc_shortcut shortcut = lc_shortcut_for(expression);
  lc_step step = {operation.exact ? LC_COMPARE : LC_APPLY, (uint8_t)shortcut.op,
                  (uint8_t)operation.compute, (uint8_t)expression->dtype};
  value in;
  for (int i = 0; i < expression->arity; i++) {
    if (i == 0 && joins) in = load_at(w, uses, &mask);
    else if (i == 1 && shortcut.second == LC_OTHER_NUMBER)
      in = fixed_constant(w, shortcut.number, operation.compute);
    else if (i == 0 || shortcut.second == LC_AS_GIVEN) in = input(w, &uses[i], at);
    step.in[i] = (uint8_t)in.number;
    step.from[i] = (uint8_t)in.dtype;
  }
  if (step.op == LC_POW) step.in[LC_DETAIL_AT] = (uint8_t)shortcut.twice_power;
  return emit_once(w, step, expression);
}

static lc_operand whole_of(const lc_expression *expression) {
  lc_operand whole = {.dtype = expression->dtype, .written = true};
  if (expression->result && expression->result->has_memory) whole.buffer = expression->result;
  int64_t stride = 1;
  for (int d = expression->shape.ndim - 1; d >= 0; stride *= expression->shape.dim[d--])
    whole.stride[d] = stride;
  return whole;
}

static value draw(writer *w, const lc_expression *expression) {
  lc_step step = {LC_DRAW, .compute = expression->is_normal, .dtype = (uint8_t)expression->dtype},
          unused;
  lc_operand places = whole_of(expression), room;
  places.buffer = NULL;
  places.written = false;
  places.access = LC_OWN_INDEX;
  add_operand(w, in_program(w, &places, &room), &step);
  add_operand(w, &expression->in->operand, &unused);
  add_detail(w, expression, &step);
  return emit(w, step);
}

static value gather(writer *w, const lc_expression *expression) {
  value picks = input(w, expression->in, NULL);
  lc_step step = step_on(LC_GATHER, expression->dtype, in_slot(w, picks, picks.dtype));
  lc_operand room;
  add_operand(w, in_program(w, &expression->in[1].operand, &room), &step);
  add_detail(w, expression, &step);
  return emit(w, step);
}

static lc_operand *add_output(writer *w, const lc_expression *expression, lc_step *step) {
  lc_operand whole = whole_of(expression), room;
  lc_operand *added =
      add_operand(w, expression->target ? expression->target : in_program(w, &whole, &room), step);
  if (expression->target) w->out->writers[added - w->out->operands] = expression;
  return added;
}

static void scatter(writer *w, const lc_expression *expression) {
  value added = in_slot(w, input(w, expression->in, NULL), expression->dtype);
  lc_step step = step_on(LC_SCATTER, expression->dtype, added), unused;
  step.from[1] = (uint8_t)expression->in[1].operand.dtype;
  add_output(w, expression, &step);
  add_operand(w, &expression->in[1].operand, &unused);
  add_detail(w, expression, &step);
  emit(w, step);
}

static value fold(writer *w, const lc_expression *expression) {
  const lc_fold *how = &expression->detail.fold;
  lc_step step = step_on(LC_FOLD, how->to, in_slot(w, input(w, expression->in, NULL), how->from)),
          unused;
  step.op = (uint8_t)how->kind;
  add_detail(w, expression, &step);
  lc_operand *results = add_output(w, expression, &step);
  memset(results->stride, 0, sizeof results->stride);
  add_operand(w, &(lc_operand){expression->scratch, .written = true}, &unused);
  return emit(w, step);
}

static value scan(writer *w, const lc_expression *expression) {
  lc_dtype dtype = expression->dtype;
  lc_step step = step_on(LC_SCAN, dtype, in_slot(w, input(w, expression->in, NULL), dtype));
  step.op = (uint8_t)expression->detail.fold.kind;
  return emit(w, step);
}

/* The result is new, and so contiguous. */
static void stack(writer *w, const lc_expression *expression) {
  lc_operand part = whole_of(expression);
  if (expression->target) part.buffer = expression->target->buffer;
  int64_t pitch = (expression->is_planar ? lc_size(&expression->shape) : 1) * lc_width(part.dtype);
  for (int d = 0; !expression->is_planar && d < expression->shape.ndim; d++)
    part.stride[d] *= expression->arity;
  for (int k = 0; k < expression->arity; k++, part.offset += pitch) {
    lc_step store = step_on(LC_STORE, part.dtype, input(w, &expression->in[k], NULL));
    add_operand(w, &part, &store);
    if (expression->target) w->out->writers[store.in[LC_OPERAND_AT]] = expression;
    emit(w, store);
  }
}

static void write_member(writer *w, lc_expression *member) {
  bool per_line = w->cone->fold && !lc_same_shape(&member->shape, &w->cone->model->shape);
  w->per_line = per_line ? LC_PER_LINE : 0;
  w->shape = &member->shape;
  if (member->opcode == LC_STORE || member->opcode == LC_SCATTER) {
    (member->opcode == LC_STORE ? stack : scatter)(w, member);
    return;
  }
  value result = member->opcode == LC_APPLY ? apply(w, member, NULL)
                                            : (member->opcode == LC_GATHER ? gather
                                               : member->opcode == LC_DRAW ? draw
                                               : member->opcode == LC_SCAN ? scan
                                                                           : fold)(w, member);
  member->value = result.number;
  if (member->opcode == LC_FOLD || !lc_is_output(member)) return;
  lc_step store = step_on(LC_STORE, member->target ? member->target->dtype : member->dtype, result);
  add_output(w, member, &store);
  emit(w, store);
}

static writer begin(lc_lowered *out, lc_expansion *expansion, const lc_shape *shape) {
  out->command = (lc_command){LC_PROGRAM, 0, out->operands, *shape,
                              .as.program = {.steps = out->steps,
                                             .constants = out->constants,
                                             .details = out->details,
                                             .breakpoints = out->breakpoints}};
  expansion->count = 0;
  return (writer){out,   &out->command.as.program, NULL,        expansion,
                  shape, LC_MAX_OPERAND_WORDS,     LC_MAX_STEPS};
}

bool lc_try_expanding(lc_lowered *out, lc_expansion *expansion, const lc_use *use, int most_steps) {
  writer w = begin(out, expansion, &use->reader->shape);
  w.most_steps = most_steps;
  input_at(&w, use, NULL);
  return !w.full && w.words >= LC_MAX_OPERAND_WORDS / 4;
}

static void write_product(writer *w, const lc_expression *product) {
  const int64_t *mnk = product->shape.dim;
  lc_step unused;
  w->out->command.kind = LC_MATMUL;
  memcpy(add_output(w, product, &unused)->stride, (int64_t[]){mnk[1], 1, mnk[0] * mnk[1]},
         3 * sizeof *mnk);
  for (int k = 0; k < 2; k++) add_operand(w, &product->in[k].operand, &unused);
}

static bool lower(lc_lowered *out, const lc_cone *cone, lc_expression *const *order, bool *shares) {
  lc_command *command = &out->command;
  lc_expansion expansion;
  writer w = begin(out, &expansion, &cone->model->shape);
  w.cone = cone;
  w.may_share = *shares;
  if (cone->model->opcode == LC_MULTIPLY) return write_product(&w, cone->model), true;
  command->rows = cone->rows;
  if (cone->rows) command->index = cone->rows->index;
  for (int i = 0; i < cone->count && !w.full; i++) write_member(&w, order[i]);
  *shares = w.has_shared && !w.full;
  if (w.full || !lc_assign_slots(w.program, out->steps, cone->model->device->env.slots))
    return false;
  const lc_expression *leader = cone->fold ? cone->fold : cone->scan;
  if (leader) {
    w.program->traversal = leader->traversal;
    lc_simplify_lines(command, leader->axes);
  } else {
    lc_simplify(command);
  }
  return true;
}

/* A shared step lives longer, and so may take a slot too many. */
bool lc_lower(lc_lowered *out, const lc_cone *cone, lc_expression *const *order) {
  bool shares = lc_size(&cone->model->shape) >= LC_WORTH_SHARING;
  return lower(out, cone, order, &shares) || (shares && lower(out, cone, order, &(bool){false}));
}
