#include "fusion/stepwise.h"

#include "array/view.h"
#include "fusion/cone.h"

/* The elements between breakpoints, where every index has only strides. */
typedef struct {
  int64_t start[LC_MAX_DIMS];
  lc_array place; /* in the result */
  int64_t masked;
} cell;

static bool run_cell(const lc_expression *whole, const cell *c) {
  const lc_shape *shape = &c->place.shape;
  lc_expression *part = lc_expression_new(whole->device, LC_APPLY, whole->dtype, shape);
  if (!part) return false;
  lc_operand target = lc_as_target(&c->place);
  part->operation = whole->operation;
  part->target = &target;
  for (int k = 0; k < whole->arity; k++) {
    lc_operand *operand = &part->in[k].operand;
    lc_index all, own = {0};
    lc_index_of(&all, &whole->in[k]);
    own.offset = all.offset;
    for (int d = 0; d < shape->ndim; d++) {
      lc_piece piece = lc_piece_at(&all, d, c->start[d], c->start[d] + shape->dim[d]);
      own.offset += piece.first - all.offset;
      own.stride[d] = piece.step;
    }
    *operand = whole->in[k].operand;
    operand->breakpoints = 0;
    lc_set_index(part, operand, &own);
    lc_add_use(part, operand->buffer ? &(lc_array){operand->buffer} : NULL);
  }
  if (lc_run_alone(part)) return true;
  lc_forget(part);
  return false;
}

/* With a mask, only those where that is 0. */
static bool run_cells(const lc_expression *whole, const lc_index *mask, cell c, int dim) {
  if (dim == whole->shape.ndim) return (mask && c.masked) || run_cell(whole, &c);
  const lc_breakpoint *points = mask ? mask->breakpoints : whole->breakpoints;
  for (int64_t start = 0, end; start < whole->shape.dim[dim]; start = end) {
    end = whole->shape.dim[dim];
    for (int i = 0; i < (mask ? mask->count : whole->breakpoint_count); i++)
      if (points[i].dim == dim && points[i].start > start) end = lc_min(end, points[i].start);
    cell narrower = c;
    if (mask) narrower.masked += lc_piece_at(mask, dim, start, end).first - mask->offset;
    lc_narrow(&narrower.place, dim, narrower.start[dim] = start, end - start, 1);
    if (!run_cells(whole, mask, narrower, dim + 1)) return false;
  }
  return true;
}

/* The built-in kernels know no breakpoints. */
static bool run_by_cells(const lc_expression *whole, const lc_index *mask, lc_buffer *result) {
  cell all = {.place = {result, .dtype = whole->dtype}, mask ? mask->offset : 0};
  lc_set_row_major(&all.place, whole->shape);
  return run_cells(whole, mask, all, 0);
}

/* What it writes, if it is an update, and nothing else needs the array as it was before. */
static lc_expression *sole_write(const lc_expression *update) {
  if (update->updates == 0 || update->in->operand.access != LC_OWN_INDEX) return NULL;
  lc_expression *write = lc_source_of(&update->in[2]);
  const lc_link *uses = &update->in[1].operand.buffer->uses;
  for (lc_link *link = uses->next; link != uses; link = link->next) {
    const lc_use *use = LC_MEMBER(lc_use, link, link);
    if (use->reader != update && use->reader != write) return NULL;
  }
  return write && !lc_is_output(write) && write->result->uses.next == write->result->uses.previous
             ? write
             : NULL;
}

static bool store(lc_expression *expression);

/* A fused function has been promised that its intermediates take no memory. Its joins do in eager
   mode too, and a single value is next to none. */
static bool store_source(const lc_use *use) {
  lc_expression *source = lc_source_of(use);
  return !source ||
         ((!source->transient || source->breakpoint_count > 0 || lc_size(&source->shape) == 1) &&
          store(source));
}

static bool store_sources(const lc_expression *reader) {
  for (int k = 0; k < reader->arity; k++)
    if (!store_source(&reader->in[k])) return false;
  return true;
}

static bool update_in_place(lc_expression *update, const lc_expression *write) {
  lc_index mask;
  lc_index_of(&mask, update->in);
  lc_buffer *before = update->in[1].operand.buffer;
  if (!store_source(&update->in[1]) || !store_sources(write) || !lc_keep(update) ||
      !run_by_cells(write, &mask, before))
    return false;
  lc_swap_blocks(before, update->result);
  lc_forget(update);
  return true;
}

static bool store(lc_expression *expression) {
  const lc_expression *write = sole_write(expression);
  if (write) return update_in_place(expression, write);
  if (!store_sources(expression)) return false;
  if (expression->target) return lc_run_alone(expression);
  if (!lc_keep(expression)) return false;
  if (expression->breakpoint_count == 0) return lc_run_alone(expression);
  if (!run_by_cells(expression, NULL, expression->result)) return false;
  lc_forget(expression);
  return true;
}

void lc_evaluate_stepwise(lc_expression *const *outputs, int count) {
  for (int i = 0; i < count; i++)
    if (!outputs[i]->forgotten && !store(outputs[i])) return;
}
