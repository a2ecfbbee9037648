#include "fusion/cone.h"

#include "device/queue.h"

/* A value that is computed this often is stored, and a costly one sooner. */
#define MOST_RUNS 3

static bool fits(const lc_cone *cone, const lc_expression *output) {
  if (output->opcode == LC_MULTIPLY || cone->model->opcode == LC_MULTIPLY)
    return output == cone->model;
  /* A fold's program may go over an element twice. */
  if (output->opcode == LC_SCATTER ? cone->fold != NULL
                                   : output->opcode == LC_FOLD && cone->scatters)
    return false;
  if (output->rows && cone->rows && output->rows != cone->rows) return false;
  if (output->opcode == LC_FOLD && cone->fold && !lc_fold_alike(output, cone->fold)) return false;
  if (lc_same_shape(&output->shape, &cone->model->shape)) return true;
  return cone->fold && cone->fold->line_length && output->opcode == LC_APPLY && !output->rows &&
         !output->target && lc_counts_lines(&output->shape, &cone->model->shape, cone->fold->axes);
}

/* Whether the reader can have a member's value without its being stored. */
static bool is_available(const lc_cone *cone, const lc_use *use, const lc_expression *source) {
  const lc_shape *whole = &cone->model->shape;
  if (use->dependency == LC_IN_MEMORY || !lc_is_member(cone, source) || !cone->fold ||
      source->line_axes != cone->fold->axes)
    return false;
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
  if (lc_is_member(cone, expression)) return NULL;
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
  if (expression->opcode == LC_SCAN) {
    if (!lc_same_shape(&expression->shape, &cone->model->shape)) return expression;
    if (cone->scan && !lc_fold_alike(cone->scan, expression))
      return expression->kept && expression != cone->model ? expression : cone->scan;
    cone->scan = expression;
  }
  expression->pass = cone->pass;
  if (expression->runs + 1 + (expression->place < 0 && is_costly(expression)) >= MOST_RUNS)
    expect(expression);
  if (expression->rows) cone->rows = expression->rows;
  if (expression->opcode == LC_FOLD) cone->fold = expression;
  cone->scatters |= expression->opcode == LC_SCATTER;
  int place = cone->count++;
  cone->by_depth[place] = expression;
  for (; place > 0 && cone->members[place - 1]->serial > expression->serial; place--)
    cone->members[place] = cone->members[place - 1];
  cone->members[place] = expression;
  return NULL;
}

lc_expression *lc_collect_cone(lc_cone *cone, lc_expression *const *outputs, int count) {
  cone->model = outputs[0];
  cone->fold = cone->scan = NULL;
  cone->rows = NULL;
  cone->count = cone->scatters = 0;
  cone->pass = ++outputs[0]->device->pending->pass;
  for (int i = 0; i < count; i++) {
    lc_expression *missing = fits(cone, outputs[i]) ? add(cone, outputs[i]) : NULL;
    if (missing) return missing;
  }
  bool has_other_way =
      cone->fold ? cone->scan && !lc_fold_alike(cone->scan, cone->fold) : cone->scatters;
  return has_other_way ? cone->scan : NULL;
}

bool lc_run_members(lc_device *device, lc_expression *const *members, int count,
                    lc_command *command) {
  for (int i = 0; i < count; i++) {
    const lc_expression *member = members[i];
    command->awaited |= member->target && !member->target->buffer;
    device->unchecked |=
        (member->opcode == LC_GATHER || member->opcode == LC_SCATTER) && member->runs == 0;
  }
  /* A program counts for the line of its last operation. */
  int running = device->context->line;
  if (count > 0) device->context->line = members[count - 1]->line;
  bool ok = lc_enqueue_prepared(device, command);
  device->context->line = running;
  if (!ok) return false;
  /* Oldest first, so that forgetting one cannot take away another that is still to come. */
  for (int i = 0; i < count; i++) {
    lc_expression *member = members[i];
    bool stored = lc_is_output(member) && (member->target || member->result->has_memory);
    if (stored && member->runs > 0 && !member->kept) member->result->plan_key = member->plan_key;
    member->runs++;
    member->expected = false;
    if (stored) lc_forget(member);
  }
  return true;
}

/* Its large records are kept out of its callers' recursion. */
__attribute__((noinline)) bool lc_run_alone(lc_expression *expression) {
  lc_cone cone;
  lc_lowered lowered;
  lc_collect_cone(&cone, &expression, 1);
  return lc_lower(&lowered, &cone, cone.members) &&
         lc_run_members(expression->device, cone.members, cone.count, &lowered.command);
}

bool lc_copy_now(const lc_array *to, const lc_array *from) {
  if (lc_size(&to->shape) == 0) return true;
  lc_expression *copy = lc_expression_new(lc_device_of(to), LC_APPLY, to->dtype, &to->shape);
  if (!copy) return false;
  lc_operand target = lc_as_target(to);
  copy->operation = (lc_operation){LC_COPY, to->dtype};
  copy->target = &target;
  copy->in[0].operand = lc_as_source(from);
  lc_add_use(copy, from);
  if (lc_run_alone(copy)) return true;
  lc_forget(copy);
  return false;
}
