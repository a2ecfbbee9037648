#include "fusion/cost_model.h"

#include "fusion/lowering/lower.h"
#include "fusion/lowering/special_numbers.h"

/* For one element. */
#define LOAD 2
#define ROUND_TRIP 24 /* to memory and back */
#define TAPS 3        /* how often a border is taken to be read */
#define NEARBY 8      /* how far back a use looks for one just like it */
/* A small value is stored in less time than the host would take to write out more of its steps. */
#define FEW_ELEMENTS (1 << 12)
#define FEW_STEPS 16
/* In a graph the host takes no time, and storing a small value costs a kernel of its own. */
#define RECORDED_TRIP (3 * ROUND_TRIP)
#define LONG_RUN 8

static const struct {
  int usual;
  float on_gpu;
} prices[] = {[LC_LIGHT] = {1, 0.5f},
              [LC_HEAVY] = {4, 1},
              [LC_TRANSCENDENTAL] = {10, 5},
              [LC_SLOW] = {30, 30}};

/* A GPU has arithmetic to spare, except for 64 bits, `//` and `%`, but spends some on indices. */
static float price_of(const lc_step *step, bool on_gpu) {
  if (!lc_is_operation(step)) return step->opcode == LC_INDEX ? (float)on_gpu : LOAD;
  const lc_op_info *op =
      lc_op_describe(step->op == LC_POW && step->in[LC_DETAIL_AT] ? LC_EXP : step->op);
  bool is_spare = on_gpu && lc_width(step->compute) <= 4 && op->form != LC_QUOTIENT;
  return is_spare ? prices[op->cost].on_gpu : (float)prices[op->cost].usual;
}

static const lc_use *use_at(const lc_link *link) {
  return LC_MEMBER(lc_use, link, (lc_link *)link);
}

/* A join is never worth it: what it joins is as large, and has plainer indices. */
static bool is_worth_storing(const lc_expression *value, double price, double excess,
                             bool in_place) {
  double size = (double)lc_size(&value->shape);
  int trip = size <= FEW_ELEMENTS && value->device->context->recording ? RECORDED_TRIP : ROUND_TRIP;
  return (value->breakpoint_count == 0 || value->updates > 0) &&
         excess + (in_place ? size * (price - LOAD) : 0) > size * (price + trip);
}

/* A program computes the value once for both. */
static bool is_repeated(const lc_use *use) {
  const lc_link *link = use->link.next, *end = &use->operand.buffer->uses;
  size_t strides = (size_t)use->reader->shape.ndim * sizeof(int64_t);
  for (int i = 0; i < NEARBY && link != end; i++, link = link->next) {
    const lc_use *other = use_at(link);
    if (other->dependency == LC_OTHER_INDEX && other->operand.offset == use->operand.offset &&
        !other->operand.breakpoints && !use->operand.breakpoints &&
        lc_same_shape(&other->reader->shape, &use->reader->shape) &&
        memcmp(other->operand.stride, use->operand.stride, strides) == 0)
      return true;
  }
  return false;
}

/* What a use would add to one of the values that it computes. */
typedef struct {
  lc_expression *value;
  double excess;
  float price;
  bool is_shared; /* something else reads it too, however indirectly */
} charge;

/* One for each expression, which has its place among them as its `value`. Readers come first. */
static int list_charges(charge *charges, const lc_expansion *expansion, const lc_step *steps,
                        double elements, uint64_t pass) {
  int count = 0;
  for (const lc_instance *each = expansion->instances;
       each < expansion->instances + expansion->count; each++) {
    lc_expression *value = each->expression;
    if (value->searched != pass) charges[value->value = count++] = (charge){value};
    value->searched = pass;
    float price = 0;
    for (int i = each->first_step; i < each->end_step; i++)
      price += price_of(&steps[i], !value->device->backend->is_host);
    charge *own = &charges[value->value];
    if (price > own->price) own->price = price;
    if (price > LOAD) own->excess += elements * (price - LOAD);
  }
  return count;
}

/* A value that nothing else reads is computed here in place of where it was, and not as well. */
static bool settle(charge *c, const charge *all, const lc_use *use, uint64_t pass) {
  const lc_link *uses = &c->value->result->uses;
  bool in_place = false;
  for (const lc_link *link = uses->next; link != uses; link = link->next) {
    const lc_use *other = use_at(link);
    bool is_outside = other->reader->searched != pass;
    c->is_shared |= is_outside ? other != use : all[other->reader->value].is_shared;
    in_place |= is_outside && other->dependency == LC_SAME_INDEX;
  }
  if (c->is_shared) c->excess += c->value->excess;
  return is_worth_storing(c->value, c->price, c->excess, in_place);
}

/* A border is for a stencil, and finding that out tap by tap would take long. */
static bool is_too_costly_to_pad(const lc_use *use, const charge *top) {
  double size = (double)lc_size(&top->value->shape), padded = (double)lc_size(&use->reader->shape);
  return use->operand.breakpoints && use->reader->updates == 0 && size < padded &&
         padded < 2 * size &&
         is_worth_storing(top->value, top->price, TAPS * size * (top->price - LOAD), false);
}

/* A cotangent that only scales another is better computed again, since that one is read too. */
static lc_expression *beneath_light_step(lc_expression *value) {
  lc_expression *only = NULL;
  if (!value->result->awaited || value->breakpoint_count > 0 ||
      lc_op_describe(value->operation.op)->cost != LC_LIGHT)
    return value;
  for (const lc_use *use = value->in; use < value->in + value->arity; use++) {
    if (!use->operand.buffer) continue;
    if (only || !(only = lc_source_of(use)) || !lc_can_expand(use, only)) return value;
  }
  if (!only || only->kept || only->breakpoint_count > 0 ||
      only->result->bytes >= 2 * value->result->bytes)
    return value;
  value->excess = value->price = 0;
  return only;
}

/* Gives what is to be stored, or else notes that the use computes it all. */
static lc_expression *choose(const lc_use *use, lc_expression *source) {
  lc_expansion expansion;
  lc_lowered lowered;
  charge charges[LC_MAX_INSTANCES];
  bool is_small = lc_size(&source->shape) <= FEW_ELEMENTS && !source->device->context->recording;
  if (!lc_try_expanding(&lowered, &expansion, use, is_small ? FEW_STEPS : LC_MAX_STEPS / 2))
    return source;
  uint64_t pass = ++source->device->pending->pass;
  int count =
      list_charges(charges, &expansion, lowered.steps, (double)lc_size(&use->reader->shape), pass);
  if (count > 0 && is_too_costly_to_pad(use, charges)) return beneath_light_step(source);
  for (int i = 0; i < count; i++)
    if (settle(&charges[i], charges, use, pass)) return beneath_light_step(charges[i].value);
  for (int i = 0; i < count; i++) {
    charges[i].value->price = charges[i].price;
    charges[i].value->excess = charges[i].excess;
  }
  return NULL;
}

bool lc_plan_use(const lc_use *use, lc_expression *source) {
  if (source->kept) return true;
  if (use->dependency == LC_SAME_INDEX)
    return !source->price || !is_worth_storing(source, source->price, source->excess, true) ||
           lc_keep(source);
  if (use->dependency != LC_OTHER_INDEX || source->updates > 0) return lc_keep(source);
  if (is_repeated(use)) return true;
  /* One that has died may not get its memory again. */
  for (lc_expression *chosen; (chosen = choose(use, source));)
    if (chosen == source || !lc_keep(chosen)) return lc_keep(source);
  return true;
}

/* A gather of vectors reads whole lines of the cache, as a load does. */
static bool picks_runs(const lc_expression *value) {
  int last = value->shape.ndim - 1;
  return value->opcode == LC_GATHER && last > 0 && value->in[1].operand.stride[last] == 1 &&
         value->shape.dim[last] >= LONG_RUN;
}

/* What is left of a budget. */
static int spend(const lc_expression *value, int budget, uint64_t pass) {
  if (value->opcode != LC_APPLY && !picks_runs(value)) return -1;
  budget -=
      value->opcode == LC_GATHER
          ? LOAD
          : prices[lc_op_describe(lc_is_square(value) ? LC_MUL : value->operation.op)->cost].usual;
  for (const lc_use *use = value->in; budget >= 0 && use < value->in + value->arity; use++) {
    lc_expression *source = lc_source_of(use);
    lc_buffer *buffer = use->operand.buffer;
    if (!buffer || (buffer->met == pass && use->dependency != LC_OTHER_INDEX)) continue;
    buffer->met = pass;
    if (source && !source->kept &&
        (lc_can_expand(use, source) || (lc_is_inlined(use) && picks_runs(source))))
      budget = spend(source, budget, pass);
    else if (lc_is_read_from_memory(use)) budget -= ROUND_TRIP / 2 - 1;
  }
  return budget;
}

bool lc_is_cheap(const lc_expression *value, uint64_t pass) {
  return spend(value, ROUND_TRIP, pass) >= 0;
}
