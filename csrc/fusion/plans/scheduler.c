#include "fusion/plans/scheduler.h"

#include <limits.h>

#include "fusion/cost_model.h"
#include "fusion/evaluate.h"
#include "fusion/lowering/lower.h"

/* How often a value has to be wanted before its plan expects that. */
#define REUSES_BEFORE_STORING 2
/* Siblings stop joining at so many expressions, which one program is likely to take. */
#define MOST_WITH_SIBLINGS 96
#define FEW_ELEMENTS (1 << 14)
#define FEW_TERMS (1 << 18)
#define MOST_WHEN_SMALL 12
#define NEARBY 8 /* how many of an array's earlier reads are tried */

/* What is known of one place in the window. */
typedef struct {
  lc_expression *expression;
  int arity;
  int16_t sources[LC_MAX_PARTS]; /* places, or -1 */
  bool joins[LC_MAX_PARTS];      /* whether each can be computed in the same program */
  bool needed;
  bool per_line; /* it has one value for each line, and is computed along with their elements */
  bool is_epilogue;
  int stage, sweep, latest;
  unsigned sweep_axes; /* of the lines that its earlier sweeps went along */
  int ready,
      wanted; /* the first stage that could have it at another index, and the first that does */
  int owner;  /* the place in whose program it is computed: if in several, one of them */
  /* Places that share a program form a tree, whose root has the rest of these. */
  int parent, next, last, folds, size;
  uint64_t unread; /* a Bloom filter of the signatures of results that nothing reads */
  const lc_expression *model, *fold;
} node;

void lc_note_wanted(lc_pending *pending, uint64_t plan_key) {
  size_t place = plan_key % LC_REUSE_COUNTS;
  bool again = pending->reuse_counts[place].plan_key == plan_key;
  int before = again ? pending->reuse_counts[place].times : 0;
  pending->reuse_counts[place].times = (int)lc_min(before + 1, REUSES_BEFORE_STORING);
  pending->expectations += before + 1 == REUSES_BEFORE_STORING;
  pending->reuse_counts[place].plan_key = plan_key;
}

/* Returns whether any has a value for each line. */
static bool describe(node *nodes, lc_pending *pending, int count) {
  uint64_t plan = 0;
  bool has_lines = false;
  for (int i = 0; i < count; i++) {
    lc_expression *expression = pending->window[i];
    nodes[i] = (node){expression,  expression->arity, .latest = INT_MAX, .wanted = INT_MAX,
                      .owner = -1, .parent = i,       .next = -1,        .last = i};
    uint64_t word =
        expression->signature + (uint64_t)__builtin_clzll((uint64_t)lc_size(&expression->shape));
    for (int k = 0; k < expression->arity; k++) {
      const lc_expression *source = lc_source_of(&expression->in[k]);
      nodes[i].sources[k] = (int16_t)(source ? source->place : -1);
      word = word << 8 ^ word >> 56 ^ (uint64_t)nodes[i].sources[k];
    }
    plan = lc_mix(plan, word);
    has_lines |= expression->line_length != 0;
  }
  for (int i = 0; i < count; i++) {
    lc_expression *expression = nodes[i].expression;
    size_t place = (expression->plan_key = plan + (uint64_t)i) % LC_REUSE_COUNTS;
    expression->expected = pending->reuse_counts[place].plan_key == expression->plan_key &&
                           pending->reuse_counts[place].times == REUSES_BEFORE_STORING;
  }
  return has_lines;
}

static bool is_elsewhere(const node *n, int k) {
  return n->expression->in[k].dependency == LC_OTHER_INDEX;
}

/* What is only computed at other indices has no place of its own in the plan. A gather that nothing
 * needs still has its indices checked. */
static void find_needed(node *nodes, int count) {
  for (node *n = nodes + count; n-- > nodes;) {
    lc_expression *expression = n->expression;
    expression->expected |= expression->opcode == LC_GATHER && !n->needed;
    n->needed |= lc_is_output(expression);
    if (n->needed) n->owner = (int)(n - nodes);
    if (n->owner < 0) continue;
    nodes[n->owner].size++;
    for (int k = 0; k < n->arity; k++) {
      if (n->sources[k] < 0) continue;
      nodes[n->sources[k]].owner = n->owner;
      nodes[n->sources[k]].needed |= n->needed && !is_elsewhere(n, k);
    }
  }
}

/* A fold of stored values has a faster kernel to itself, and a later sweep has few slots left. */
static bool can_finish(const node *n, const node *nodes) {
  const lc_expression *own = n->expression;
  bool finishes = false;
  if (!n->needed || !own->line_length || own->opcode != LC_APPLY || own->target || own->rows)
    return false;
  for (int k = 0; k < own->arity; k++) {
    if (n->sources[k] < 0) continue;
    const lc_expression *input = nodes[n->sources[k]].expression;
    bool is_of_lines =
        own->in[k].dependency == LC_SAME_INDEX && input->line_axes == own->line_axes &&
        input->line_length == own->line_length &&
        (nodes[n->sources[k]].is_epilogue ||
         (input->opcode == LC_FOLD && input->sweep == 0 && lc_is_inlined(input->in)));
    if (!is_of_lines && !input->kept) return false;
    finishes |= is_of_lines;
  }
  return finishes;
}

/* Work on the results of folds is done by their program, unless another would take it along. */
static void find_epilogues(node *nodes, int count) {
  for (node *n = nodes; n < nodes + count; n++) n->is_epilogue = can_finish(n, nodes);
  for (bool has_changed = true; has_changed;) {
    has_changed = false;
    for (node *n = nodes + count; n-- > nodes;)
      for (int k = 0; n->needed && !n->is_epilogue && k < n->arity; k++)
        if (n->sources[k] >= 0 && n->expression->in[k].dependency == LC_SAME_INDEX)
          nodes[n->sources[k]].is_epilogue = false;
    for (node *n = nodes; n < nodes + count; n++)
      if (n->is_epilogue && !can_finish(n, nodes)) n->is_epilogue = false, has_changed = true;
  }
}

/* Returns whether there are any. Stages that are already known rule some out. */
static bool find_per_line(node *nodes, int count) {
  bool some = false;
  for (node *n = nodes; n < nodes + count; n++) some |= n->per_line = n->is_epilogue;
  for (node *n = nodes + count; n-- > nodes;) {
    for (int k = 0; n->needed && k < n->arity; k++) {
      if (n->sources[k] < 0) continue;
      node *source = &nodes[n->sources[k]];
      lc_dependency dependency = n->expression->in[k].dependency;
      some |= source->per_line |=
          source->expression->line_length && source->expression->opcode != LC_FOLD &&
          source->stage == n->stage &&
          (dependency == LC_BY_LINE || (dependency == LC_SAME_INDEX && n->per_line));
    }
  }
  return some;
}

static bool can_join(const node *reader, const node *source, lc_dependency dependency) {
  bool from_lines = source->per_line || source->expression->opcode == LC_FOLD;
  if (dependency == LC_BY_LINE) return !reader->per_line && source->sweep + 1 < LC_MAX_SWEEPS;
  return dependency == LC_SAME_INDEX && from_lines == reader->per_line;
}

/* A value that cannot be had within a program comes from an earlier stage. */
static void find_earliest_stages(node *nodes, int count) {
  for (node *n = nodes; n < nodes + count; n++) {
    n->stage = n->sweep = n->ready = 0;
    for (int k = 0; k < n->arity; k++) {
      if (n->sources[k] < 0) continue;
      const node *source = &nodes[n->sources[k]];
      n->ready = (int)lc_max(n->ready, source->ready);
      if (!n->needed) continue;
      lc_dependency dependency = n->expression->in[k].dependency;
      n->joins[k] = can_join(n, source, dependency);
      /* A fold that goes another way needs the lines' values stored, and then takes its input
       * along. */
      bool goes_on = n->joins[k] && !(source->sweep > 0 && n->expression->opcode == LC_FOLD &&
                                      n->expression->line_axes != source->sweep_axes);
      int stage = is_elsewhere(n, k) ? source->ready : source->stage + !goes_on,
          sweep = goes_on ? source->sweep + (dependency == LC_BY_LINE) : 0;
      if (stage < n->stage || (stage == n->stage && sweep <= n->sweep)) continue;
      n->stage = stage;
      n->sweep = sweep;
      n->sweep_axes = dependency == LC_BY_LINE ? source->expression->line_axes : source->sweep_axes;
    }
    if (lc_is_output(n->expression)) n->ready = n->stage + 1;
  }
}

/* A value is best computed where it is first read, unless that would part it from a fold. */
static void put_off(node *nodes, int count) {
  for (node *n = nodes + count; n-- > nodes;) {
    bool is_stored = lc_is_output(n->expression);
    if (is_stored && n->wanted != INT_MAX) n->latest = (int)lc_min(n->latest, n->wanted - 1);
    if (n->latest != INT_MAX && n->expression->opcode != LC_FOLD && !n->per_line)
      n->stage = n->latest;
    for (int k = 0; k < n->arity; k++) {
      if (n->sources[k] < 0) continue;
      node *source = &nodes[n->sources[k]];
      if (!is_stored) source->wanted = (int)lc_min(source->wanted, n->wanted);
      if (!n->needed) continue;
      if (is_elsewhere(n, k)) source->wanted = (int)lc_min(source->wanted, n->stage);
      else source->latest = (int)lc_min(source->latest, n->stage - !n->joins[k]);
    }
  }
}

static node *root_of(node *nodes, int place) {
  while (nodes[place].parent != place)
    place = nodes[place].parent = nodes[nodes[place].parent].parent;
  return &nodes[place];
}

static bool can_share(const node *a, const node *b) {
  if (a->stage != b->stage || a->folds + b->folds > LC_MAX_FOLDS) return false;
  if (a->expression->opcode == LC_MULTIPLY || b->expression->opcode == LC_MULTIPLY ||
      (a->model && b->model && !lc_same_shape(&a->model->shape, &b->model->shape)))
    return false;
  return !a->fold || !b->fold || lc_fold_alike(a->fold, b->fold);
}

static bool unite(node *nodes, int first, int second) {
  node *a = root_of(nodes, first), *b = root_of(nodes, second);
  if (a == b || !can_share(a, b)) return false;
  node *root = a < b ? a : b, *other = a < b ? b : a;
  other->parent = (int)(root - nodes);
  root->folds += other->folds;
  root->size += other->size;
  root->unread |= other->unread;
  if (!root->fold) root->fold = other->fold;
  if (!root->model) root->model = other->model;
  return true;
}

/* A signature sets one bit in each quarter. */
static uint64_t filter_of(uint64_t signature) {
  uint64_t hash = lc_mix(lc_mix(signature, 0), 1) >> 32, bits = 0;
  for (int i = 0; i < 64; i += 16, hash >>= 4) bits |= (uint64_t)1 << (i + (hash & 15));
  return bits;
}

static bool may_overlap(uint64_t a, uint64_t b) {
  for (int i = 0; i < 64; i += 16)
    if (!(uint16_t)((a & b) >> i)) return false;
  return true;
}

/* Work that is merely repeated, for nothing that reads it, is left to take its own time. */
static bool unite_siblings(node *nodes, int first, int second) {
  const node *a = root_of(nodes, first), *b = root_of(nodes, second);
  return a == b || (a->model && b->model && !may_overlap(a->unread, b->unread) &&
                    a->size + b->size <= MOST_WITH_SIBLINGS && unite(nodes, first, second));
}

/* Programs that read one array from memory are better off as one, as are those that would each
   compute an earlier stage's value again. */
static void share_reads(node *nodes, int count, uint64_t pass) {
  struct {
    int owner, earlier;
  } reads[LC_WINDOW * LC_MAX_PARTS];
  int total = 0;
  for (const node *n = nodes; n < nodes + count; n++) {
    for (int k = 0; n->owner >= 0 && k < n->expression->arity; k++) {
      const lc_use *use = &n->expression->in[k];
      const lc_expression *source = lc_source_of(use);
      lc_buffer *buffer = use->operand.buffer;
      bool is_had = source && !source->kept &&
                    !(source->streams && source->place >= 0 &&
                      nodes[source->place].stage < nodes[n->owner].stage);
      if (!buffer || is_had || !lc_is_read_from_memory(use)) continue;
      int earlier = buffer->met == pass ? buffer->met_at : -1;
      reads[total].owner = n->owner;
      reads[total].earlier = earlier;
      buffer->met = pass;
      buffer->met_at = total++;
      for (int left = NEARBY; earlier >= 0 && left > 0; left--, earlier = reads[earlier].earlier)
        if (unite_siblings(nodes, reads[earlier].owner, n->owner)) break;
    }
  }
}

/* On small arrays a program costs more than its steps do, so any that fit go together. So do folds
   that compute their terms, for as long as a launch costs more than they do. */
static void unite_small(node *nodes, int count) {
  node *lasts[2] = {NULL};
  for (node *n = nodes; n < nodes + count; n++) {
    if (!n->needed || n->parent != n - nodes || !n->model || n->expression->rows ||
        n->expression->opcode == LC_MULTIPLY || (n->fold && (n->size == 1 || n->unread)) ||
        lc_size(&n->model->shape) > (n->fold ? FEW_TERMS : FEW_ELEMENTS))
      continue;
    node **last = &lasts[n->fold != NULL];
    if (!*last || (*last)->size + n->size > MOST_WHEN_SMALL ||
        !unite(nodes, (int)(*last - nodes), (int)(n - nodes)))
      *last = n;
  }
}

static void form_groups(node *nodes, int count, uint64_t pass) {
  for (int i = 0; i < count; i++) {
    node *n = &nodes[i];
    if (!n->needed) continue;
    n->model = n->per_line ? NULL : n->expression;
    n->folds = n->expression->opcode == LC_FOLD;
    n->fold = n->folds || n->expression->opcode == LC_SCAN ? n->expression : NULL;
    n->unread = n->expression->consumed ? 0 : filter_of(n->expression->signature);
    for (int k = 0; k < n->arity; k++)
      if (n->joins[k]) unite(nodes, n->sources[k], i);
  }
  share_reads(nodes, count, pass);
  unite_small(nodes, count);
  for (int i = 0; i < count; i++) {
    node *root = root_of(nodes, i);
    if (root == &nodes[i]) continue;
    nodes[root->last].next = i;
    root->last = i;
  }
}

/* Marks the arrays that a program reads in any case. */
static uint64_t meet_inputs(const node *nodes, const node *root, const lc_expression *shared) {
  uint64_t pass = ++shared->device->pending->pass;
  for (const node *n = root; n; n = n->next < 0 ? NULL : &nodes[n->next])
    for (const lc_use *use = n->expression->in; use < n->expression->in + n->expression->arity;
         use++)
      if (use->operand.buffer && (!lc_source_of(use) || lc_source_of(use)->kept))
        use->operand.buffer->met = pass;
  return pass;
}

/* The oldest go first, since keeping them makes others cheap. Where there is no memory for a shared
   value, each program computes it. */
static void keep_shared(node *nodes, int count) {
  const node *also_in[LC_WINDOW] = {0};
  for (int i = 0; i < count; i++) {
    for (int k = 0; nodes[i].needed && k < nodes[i].arity; k++) {
      int place = nodes[i].sources[k];
      if (place >= 0 && !is_elsewhere(&nodes[i], k) && root_of(nodes, place) != root_of(nodes, i))
        also_in[place] = root_of(nodes, i);
    }
  }
  for (int i = 0; i < count; i++) {
    lc_expression *shared = nodes[i].expression;
    if (also_in[i] && !shared->kept && !lc_is_cheap(shared, meet_inputs(nodes, also_in[i], shared)))
      lc_keep(shared);
  }
}

static bool run_group(lc_pending *pending, const node *nodes, int place) {
  lc_expression *outputs[LC_WINDOW];
  int count = 0;
  for (; place >= 0; place = nodes[place].next)
    if (pending->window[place] && lc_is_output(pending->window[place]))
      outputs[count++] = pending->window[place];
  return lc_evaluate(outputs, count);
}

bool lc_run_plan(lc_pending *pending, int count, uint64_t *plan_key) {
  node nodes[LC_WINDOW];
  bool has_lines = describe(nodes, pending, count);
  *plan_key = pending->window[0]->plan_key;
  find_needed(nodes, count);
  if (has_lines) find_epilogues(nodes, count);
  if (has_lines && find_per_line(nodes, count)) {
    find_earliest_stages(nodes, count);
    find_per_line(nodes, count);
  }
  find_earliest_stages(nodes, count);
  put_off(nodes, count);
  form_groups(nodes, count, ++pending->pass);
  keep_shared(nodes, count);
  for (int stage = 0, last = 0; stage <= last; stage++) {
    for (int i = 0; i < count; i++) {
      last = (int)lc_max(last, nodes[i].stage);
      if (nodes[i].needed && nodes[i].parent == i && nodes[i].stage == stage &&
          !run_group(pending, nodes, i))
        return false;
    }
  }
  return true;
}
