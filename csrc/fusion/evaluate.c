#include "fusion/evaluate.h"

#include "device/queue.h"
#include "fusion/lower.h"
#include "fusion/stepwise.h"

/* A value that is computed this often is stored, and a costly one sooner. */
#define MOST_RUNS 3

static bool is_member(const lc_cone *cone, const lc_expression *expression) {
  return expression->pass == cone->pass;
}

static bool fits(const lc_cone *cone, const lc_expression *output) {
  if (output->rows && cone->rows && output->rows != cone->rows) return false;
  if (output->opcode == LC_FOLD && cone->fold && !lc_fold_alike(output, cone->fold)) return false;
  if (lc_same_shape(&output->shape, &cone->model->shape)) return true;
  return cone->fold && cone->fold->line_length && output->opcode == LC_APPLY && !output->rows &&
         !output->target && lc_counts_lines(&output->shape, &cone->model->shape);
}

/* Whether the reader can have a member's value without its being stored. */
static bool is_available(const lc_cone *cone, const lc_use *use, const lc_expression *source) {
  const lc_shape *whole = &cone->model->shape;
  if (use->dependency == LC_IN_MEMORY || !is_member(cone, source) || !cone->fold) return false;
  bool source_per_line = source->opcode == LC_FOLD || !lc_same_shape(&source->shape, whole);
  return source_per_line &&
         lc_same_shape(&use->reader->shape, whole) == (use->dependency == LC_BY_LINE);
}

static bool is_costly(const lc_expression *expression) {
  return expression->opcode != LC_APPLY ||
         lc_op_describe(expression->operation.op)->cost != LC_LIGHT;
}

/* A dead value is worth a block again only where it branches. */
static void expect(lc_expression *expression) {
  lc_buffer *result = expression->result;
  if (result->uses.next != result->uses.previous) lc_buffer_allocate(result);
  expression->expected |= result->has_memory;
}

/* A value that has to be stored before the use can be computed at another index. */
static lc_expression *find_missing(const lc_use *use, uint64_t pass) {
  lc_expression *source = lc_source_of(use), *missing = NULL;
  if (!source) return NULL;
  if (!lc_can_expand(use, source) || (lc_is_output(source) && source->result->has_memory))
    return source;
  for (int k = 0; source->searched != pass && !missing && k < source->arity; k++)
    missing = find_missing(&source->in[k], pass);
  source->searched = pass;
  return missing;
}

/* Adds an expression and what is computed within it, unless one of them needs a value in memory
   that is not there yet. That is then returned. */
static lc_expression *add(lc_cone *cone, lc_expression *expression) {
  if (is_member(cone, expression)) return NULL;
  /* The newer of two inputs is the likelier to have much beneath it. */
  const lc_expression *left = lc_source_of(expression->in),
                      *right = expression->arity > 1 ? lc_source_of(expression->in + 1) : NULL;
  bool backwards = left && right && right->serial > left->serial;
  for (int i = 0; i < expression->arity; i++) {
    const lc_use *use = &expression->in[backwards ? expression->arity - 1 - i : i];
    lc_expression *source = lc_source_of(use);
    lc_expression *missing = lc_is_inlined(use)                  ? add(cone, source)
                             : use->dependency == LC_OTHER_INDEX ? find_missing(use, cone->pass)
                             : source && !is_available(cone, use, source) ? source
                                                                          : NULL;
    if (missing) return missing;
  }
  expression->pass = cone->pass;
  if (expression->runs + 1 + (expression->place < 0 && is_costly(expression)) >= MOST_RUNS)
    expect(expression);
  if (expression->rows) cone->rows = expression->rows;
  if (expression->opcode == LC_FOLD) cone->fold = expression;
  int place = cone->count++;
  cone->by_depth[place] = expression;
  for (; place > 0 && cone->members[place - 1]->serial > expression->serial; place--)
    cone->members[place] = cone->members[place - 1];
  cone->members[place] = expression;
  return NULL;
}

static lc_expression *collect(lc_cone *cone, lc_expression *const *outputs, int count) {
  cone->model = outputs[0];
  cone->fold = NULL;
  cone->rows = NULL;
  cone->count = 0;
  cone->pass = ++outputs[0]->device->pending->pass;
  for (int i = 0; i < count; i++) {
    lc_expression *missing = fits(cone, outputs[i]) ? add(cone, outputs[i]) : NULL;
    if (missing) return missing;
  }
  return NULL;
}

static bool run(const lc_cone *cone, lc_command *command) {
  lc_device *device = cone->model->device;
  for (int i = 0; i < cone->count; i++) {
    const lc_expression *member = cone->members[i];
    command->awaited |= member->target && !member->target->buffer;
    device->unchecked |= member->opcode == LC_GATHER && member->runs == 0;
  }
  if (!lc_enqueue_prepared(device, command)) return false;
  /* Oldest first, so that forgetting one cannot take away another that is still to come. */
  for (int i = 0; i < cone->count; i++) {
    lc_expression *member = cone->members[i];
    bool stored = lc_is_output(member) && (member->target || member->result->has_memory);
    if (stored && member->runs > 0 && !member->kept) member->result->plan_key = member->plan_key;
    member->runs++;
    member->expected = false;
    if (stored) lc_forget(member);
  }
  return true;
}

typedef struct {
  lc_expression *const *order;
  int place, crossing;
} cut;

/* Numbers the members in that order, and finds where each is last read. */
static void find_last_uses(const lc_cone *cone, lc_expression *const *order, int *last_use) {
  for (int i = 0; i < cone->count; i++) {
    last_use[order[i]->value = i] = i;
    for (int k = 0; k < order[i]->arity; k++) {
      const lc_expression *source = lc_source_of(&order[i]->in[k]);
      if (source && order[i]->in[k].dependency != LC_OTHER_INDEX) last_use[source->value] = i;
    }
  }
}

/* The place in the middle half that the fewest values cross, of those that have no memory. */
static cut best_cut(const lc_cone *cone, lc_expression *const *order) {
  int last_use[LC_MAX_CONE] = {0}, ending[LC_MAX_CONE] = {0}, crossing = 0;
  cut best = {order, 1, LC_MAX_CONE};
  find_last_uses(cone, order, last_use);
  for (int i = 0; i < cone->count * 3 / 4; i++) {
    bool counts = last_use[i] > i && !order[i]->kept;
    ending[last_use[i]] += counts;
    crossing += counts - ending[i];
    bool nearer = i < cone->count / 2;
    if (i >= cone->count / 4 && crossing < best.crossing + nearer)
      best = (cut){order, i + 1, crossing};
  }
  return best;
}

/* Chooses the outputs of the first part of a cone: its own, and what the second part reads. */
static int halve(const lc_cone *cone, lc_expression **outputs) {
  cut as_made = best_cut(cone, cone->members), by_depth = best_cut(cone, cone->by_depth),
      best = by_depth.crossing < as_made.crossing ? by_depth : as_made;
  int last_use[LC_MAX_CONE], count = 0;
  find_last_uses(cone, best.order, last_use);
  for (int i = 0; i < cone->count; i++) {
    lc_expression *member = cone->members[i];
    if (member->value >= best.place) continue;
    if (last_use[member->value] >= best.place && !lc_keep(member)) return 0;
    if (lc_is_output(member)) outputs[count++] = member;
  }
  return count;
}

/* One operation is too large only for what it computes at other indices. */
static int keep_a_source(const lc_expression *reader, lc_expression **outputs) {
  for (int k = 0; k < reader->arity; k++)
    if ((outputs[0] = lc_source_of(&reader->in[k]))) break;
  return lc_keep(outputs[0]);
}

/* What has to be evaluated before a program can be, or else in its place. */
typedef struct {
  lc_expression *items[LC_WINDOW];
  int count;
  bool is_stepwise;
} prerequisites;

static bool go_stepwise(const lc_cone *cone, lc_expression *const *outputs, int count,
                        prerequisites *first) {
  for (int i = 0; i < count; i++)
    if (is_member(cone, outputs[i])) first->items[first->count++] = outputs[i];
  return first->is_stepwise = true;
}

/* Runs one program, or else chooses what comes first. Its large records are kept out of the
 * recursion. */
static __attribute__((noinline)) bool attempt(lc_expression *const *outputs, int count,
                                              bool may_step, prerequisites *first) {
  lc_cone cone;
  lc_lowered lowered;
  if ((*first->items = collect(&cone, outputs, count))) {
    first->count = 1;
    return lc_keep(*first->items);
  }
  if (lc_lower(&lowered, &cone, cone.members) || lc_lower(&lowered, &cone, cone.by_depth))
    return may_step && lc_would_lag(cone.model->device, &lowered.command)
               ? go_stepwise(&cone, outputs, count, first)
               : run(&cone, &lowered.command);
  /* No call of the script's asked for this memory, so the script's limit does not refuse it. */
  lc_pool *pool = &outputs[0]->device->pools[LC_DEVICE_MEMORY];
  size_t limit = pool->limit;
  pool->limit = SIZE_MAX;
  first->count =
      cone.count > 1 ? halve(&cone, first->items) : keep_a_source(cone.model, first->items);
  pool->limit = limit;
  return first->count > 0;
}

/* What the steps have left undone goes to a program after all. */
static bool evaluate(lc_expression **outputs, int count, bool may_step) {
  prerequisites first;
  bool ok = true;
  for (int i = 0; i < count; i++) outputs[i]->pins++;
  while (count > 0) {
    int left = 0;
    first.count = first.is_stepwise = 0;
    ok = attempt(outputs, count, may_step, &first) &&
         (first.is_stepwise || evaluate(first.items, first.count, may_step));
    if (first.is_stepwise) lc_evaluate_stepwise(first.items, first.count);
    may_step &= !first.is_stepwise || first.items[first.count - 1]->forgotten;
    for (int i = 0; i < count; i++) {
      if (ok && !outputs[i]->forgotten && lc_is_output(outputs[i])) outputs[left++] = outputs[i];
      else lc_unpin(outputs[i]);
    }
    count = left;
  }
  return ok;
}

bool lc_evaluate(lc_expression **outputs, int count) { return evaluate(outputs, count, true); }

bool lc_evaluate_as_one(lc_expression *expression) { return evaluate(&expression, 1, false); }

bool lc_copy_now(const lc_array *to, const lc_array *from) {
  if (lc_size(&to->shape) == 0) return true;
  lc_expression *copy = lc_expression_new(lc_device_of(to), LC_APPLY, to->dtype, &to->shape);
  if (!copy) return false;
  lc_operand target = lc_as_target(to);
  copy->operation = (lc_operation){LC_COPY, to->dtype};
  copy->target = &target;
  copy->in[0].operand = lc_as_source(from);
  if (lc_add_use(copy, from) && lc_evaluate_as_one(copy)) return true;
  lc_forget(copy);
  return false;
}

bool lc_store_now(lc_expression *expression) {
  return lc_keep(expression) && lc_evaluate(&expression, 1);
}

/* The uses wait in a list of their own, from which storing a reader takes any number. The buffer
   may look unused meanwhile, so it is held. */
static bool store_readers(lc_buffer *buffer, bool at_any_cost, uint64_t visit) {
  lc_link waiting;
  bool ok = true;
  lc_list_init(&waiting);
  lc_buffer_retain(buffer)->holds++;
  lc_list_move_all(&buffer->uses, &waiting);
  while (!lc_list_empty(&waiting)) {
    lc_use *use = LC_MEMBER(lc_use, link, waiting.previous);
    lc_expression *reader = use->reader;
    lc_list_remove(&use->link);
    lc_list_push(&buffer->uses, &use->link);
    if (!ok || reader->target || reader->place >= 0 || reader->visit == visit) continue;
    reader->visit = visit;
    lc_buffer *result = reader->result;
    if (!result->has_memory && lc_is_dead(result)) ok = store_readers(result, at_any_cost, visit);
    else if (result->has_memory || at_any_cost) ok = lc_store_now(reader);
  }
  lc_buffer_unhold(buffer);
  lc_buffer_drop(buffer);
  return ok;
}

bool lc_store_readers(lc_buffer *buffer, bool at_any_cost) {
  return store_readers(buffer, at_any_cost, ++buffer->device->pending->pass);
}
