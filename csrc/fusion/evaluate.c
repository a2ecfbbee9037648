#include "fusion/evaluate.h"

#include "device/queue.h"
#include "fusion/cone.h"
#include "fusion/plans/planned_program.h"
#include "fusion/stepwise.h"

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

/* The place in the middle half that the fewest values cross, of those that have no memory;
   or any that none at all cross. */
static cut best_cut(const lc_cone *cone, lc_expression *const *order) {
  int last_use[LC_MAX_CONE] = {0}, ending[LC_MAX_CONE] = {0}, crossing = 0, reach = 0;
  cut best = {order, 1, LC_MAX_CONE};
  find_last_uses(cone, order, last_use);
  for (int i = 0; i < cone->count - 1; i++) {
    bool counts = last_use[i] > i && !order[i]->kept;
    ending[last_use[i]] += counts;
    crossing += counts - ending[i];
    reach = (int)lc_max(reach, last_use[i]);
    bool nearer = i < cone->count / 2;
    bool is_middle = i >= cone->count / 4 && i < cone->count * 3 / 4;
    if ((is_middle || reach <= i) && crossing < best.crossing + nearer)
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

/* Random numbers are made four in a row, so a program has to go through them in that way. */
static bool draws_in_step(const lc_command *command) {
  const lc_program *program = &command->as.program;
  int last = command->shape.ndim - 1;
  for (const lc_step *step = program->steps; step < program->steps + program->length; step++) {
    if (step->opcode != LC_DRAW) continue;
    const int64_t *stride = command->operands[step->in[LC_OPERAND_AT]].stride;
    if (program->traversal != LC_EACH_ELEMENT && program->end <= last) return false;
    for (int d = 0; d <= last; d++)
      if (command->shape.dim[d] > 1 ? (d == last ? stride[d] != 1 : stride[d] % 4 != 0)
                                    : d == last && d > 0)
        return false;
  }
  return true;
}

static int keep_a_draw(const lc_cone *cone, lc_expression **outputs) {
  lc_expression *const *member = cone->members;
  while ((*member)->opcode != LC_DRAW) member++;
  return lc_keep(*outputs = *member);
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
    if (lc_is_member(cone, outputs[i])) first->items[first->count++] = outputs[i];
  return first->is_stepwise = true;
}

/* Runs one program, or else chooses what comes first. Its large records are kept out of the
 * recursion. */
static __attribute__((noinline)) bool attempt(lc_expression *const *outputs, int count,
                                              bool may_step, prerequisites *first) {
  lc_cone cone;
  lc_lowered lowered;
  lc_expression *missing = *first->items = lc_collect_cone(&cone, outputs, count);
  bool fits = !missing &&
              (lc_lower(&lowered, &cone, cone.members) || lc_lower(&lowered, &cone, cone.by_depth));
  if (fits && draws_in_step(&lowered.command)) {
    bool lags = may_step && lc_would_lag(cone.model->device, &lowered.command);
    lc_note_program(cone.model->device->pending->draft, lags ? NULL : &cone, &lowered);
    return lags ? go_stepwise(&cone, outputs, count, first)
                : lc_run_members(cone.model->device, cone.members, cone.count, &lowered.command);
  }
  /* No call of the script's asked for this memory, so the script's limit does not refuse it. */
  lc_pool *pool = &outputs[0]->device->pools[LC_DEVICE_MEMORY];
  size_t limit = pool->limit;
  pool->limit = SIZE_MAX;
  first->count = missing          ? lc_keep(missing)
                 : fits           ? keep_a_draw(&cone, first->items)
                 : cone.count > 1 ? halve(&cone, first->items)
                                  : keep_a_source(cone.model, first->items);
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
