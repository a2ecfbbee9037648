#include "fusion/plans/window_key.h"

#include "fusion/lowering/special_numbers.h"
#include "fusion/lowering/twins.h"

#define LANES 4
/* That one expression can take. */
#define MOST_WORDS \
  (4 + LANES + (2 + LC_MAX_PARTS) * (3 + LC_MAX_DIMS) + \
   LC_OWN_BREAKPOINTS * sizeof(lc_breakpoint) / 8)

/* Most shapes have one or two dimensions, for which a loop of vectors is slow. */
static inline uint64_t *put_list(uint64_t *end, const int64_t *list, int count) {
  memcpy(end, list, 2 * sizeof *list);
  if (count > 2) memcpy(end, list, LC_MAX_DIMS * sizeof *list);
  return end + count;
}

static uint64_t add_binding(lc_window_key *key, lc_buffer *buffer, int64_t base) {
  key->bindings[key->binding_count] = (lc_binding){buffer, base};
  return (uint64_t)key->binding_count++;
}

static uint64_t kind_of(const lc_operand *operand) {
  return operand->dtype | operand->access << 8 | (uint64_t)operand->breakpoints << 16;
}

/* Among the different ones that the window has had. */
static uint64_t place_of_number(lc_window_key *key, lc_scalar number) {
  int place = 0;
  key->numbers[key->number_count] = number.u;
  while (key->numbers[place] != number.u) place++;
  key->number_count += place == key->number_count;
  return (uint64_t)place;
}

/* Null if it reads a deferred value from outside the window. */
static uint64_t *put_use(lc_window_key *key, uint64_t *end, const lc_use *use, uint64_t pass) {
  const lc_operand *operand = &use->operand;
  lc_buffer *buffer = operand->buffer;
  uint64_t *first = end++, binding = UINT16_MAX;
  int64_t base = 0;
  if (buffer && buffer->expression) {
    if (buffer->expression->place < 0) return NULL;
    binding = (uint64_t)buffer->expression->place;
  } else if (buffer) {
    if (buffer->met != pass) {
      buffer->met = pass;
      buffer->met_at = (int)add_binding(key, buffer, operand->offset);
      *end++ = buffer->bytes;
    }
    base = key->bindings[binding = (uint64_t)buffer->met_at].base;
  }
  *first = kind_of(operand) | (uint64_t)use->dependency << 32 | binding << 40;
  if (operand->access == LC_IMMEDIATE) {
    if (lc_compares_numbers(use->reader)) *end++ = place_of_number(key, lc_constant_of(operand));
    return end;
  }
  *end++ = (uint64_t)(operand->offset - base);
  return put_list(end, operand->stride, use->reader->shape.ndim);
}

static uint64_t *put_seldom_used(lc_window_key *key, uint64_t *end, const lc_expression *e) {
  const lc_fold *fold = &e->detail.fold;
  if (e->opcode == LC_FOLD || e->opcode == LC_SCAN)
    *end++ = fold->kind | fold->from << 8 | e->axes << 16 | e->traversal << 24 |
             (uint64_t)(e->scratch != NULL) << 32;
  if (e->scratch) add_binding(key, e->scratch, 0);
  if (e->target) {
    *end++ = kind_of(e->target);
    end = put_list(end, e->target->stride, e->opcode == LC_FOLD ? 0 : e->shape.ndim);
  }
  size_t bytes = (size_t)e->breakpoint_count * sizeof *e->breakpoints;
  return (uint64_t *)memcpy(end, e->breakpoints, bytes) + bytes / sizeof *end;
}

static uint64_t *put_expression(lc_window_key *key, uint64_t *end, const lc_expression *e,
                                uint64_t pass) {
  lc_operation operation = e->operation;
  bool is_special = lc_has_special_number(e);
  unsigned flags =
      e->consumed | e->kept << 1 | e->transient << 2 | (e->is_normal || e->is_planar) << 3 |
      operation.exact << 4 | (e->target != NULL) << 5 | (e->rows != NULL) << 6 | is_special << 7 |
      e->line_axes << 8 | (unsigned)e->breakpoint_count << 16 | (unsigned)e->runs << 20;
  *end++ = (uint64_t)flags << 32 | operation.op << 24 | operation.compute << 18 | e->dtype << 12 |
           e->opcode << 8 | (unsigned)e->arity << 4 | (unsigned)e->shape.ndim;
  end = put_list(end, e->shape.dim, e->shape.ndim);
  if (is_special) *end++ = e->in[1].operand.value.u;
  if (e->opcode == LC_FOLD || e->opcode == LC_SCAN || e->target || e->breakpoint_count)
    end = put_seldom_used(key, end, e);
  for (int k = 0; end && k < e->arity; k++) end = put_use(key, end, &e->in[k], pass);
  return end;
}

bool lc_find_window_key(lc_window_key *key, lc_pending *pending, int count) {
  uint64_t *end = key->words, pass = ++pending->pass;
  key->count = key->binding_count = count;
  key->number_count = 0;
  key->rows = NULL;
  *end++ = (uint64_t)pending->window[0]->device->env.slots;
  for (int i = 0; i < count; i++) {
    const lc_expression *expression = pending->window[i];
    key->bindings[i] = (lc_binding){expression->result};
    if (expression->rows && key->rows && expression->rows != key->rows) return false;
    if (expression->rows) key->rows = expression->rows;
    if (end > key->words + LC_MOST_KEY_WORDS - MOST_WORDS ||
        !(end = put_expression(key, end, expression, pass)))
      return false;
  }
  key->length = (int)(end - key->words);
  /* Fletcher's sums, since a loop can make several of those at once. */
  uint64_t sums[LANES] = {0}, sums_of_sums[LANES] = {0};
  memset(end, 0, sizeof sums);
  for (const uint64_t *words = key->words; words < end; words += LANES)
    for (int i = 0; i < LANES; i++) sums_of_sums[i] += sums[i] += words[i];
  key->hash = 0;
  for (int i = 0; i < LANES; i++) key->hash = lc_mix(lc_mix(key->hash, sums[i]), sums_of_sums[i]);
  return true;
}
