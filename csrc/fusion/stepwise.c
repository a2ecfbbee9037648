#include "fusion/stepwise.h"

#include "array/view.h"
#include "fusion/cone.h"

/* The part of a join that begins so far along the dimension, and whose it is. */
static lc_array part_from(const lc_expression *join, int dim, int64_t start) {
  const lc_use *use = join->in;
  lc_index index;
  lc_index_of(&index, use);
  lc_piece piece = lc_piece_at(&index, dim, start, join->shape.dim[dim]);
  if (join->operation.op == LC_WHERE) {
    lc_index_of(&index, use += piece.first ? 1 : 2);
    piece = lc_piece_at(&index, dim, start, start + piece.length);
  }
  lc_array part = {use->operand.buffer, .offset = piece.first * lc_width(join->dtype),
                   .dtype = join->dtype, .shape = join->shape};
  memcpy(part.stride, index.stride, sizeof part.stride);
  part.stride[dim] = piece.step;
  part.shape.dim[dim] = piece.length;
  return part;
}

static bool copy_parts(lc_expression *join) {
  int dim = (int)join->breakpoints->dim;
  for (int64_t start = 0; start < join->shape.dim[dim];) {
    lc_array part = part_from(join, dim, start), place = {join->result, .dtype = join->dtype};
    lc_set_row_major(&place, join->shape);
    lc_narrow(&place, dim, start, part.shape.dim[dim], 1);
    if (!lc_copy_now(&place, &part)) return false;
    start += part.shape.dim[dim];
  }
  lc_forget(join);
  return true;
}

/* A fused function has been promised that its intermediates take no memory. */
static bool store(lc_expression *expression) {
  for (int k = 0; k < expression->arity; k++) {
    lc_expression *source = lc_source_of(&expression->in[k]);
    if (source && (source->transient || !store(source))) return false;
  }
  if (expression->target) return lc_run_alone(expression);
  return lc_keep(expression) &&
         (expression->breakpoint_count > 0 ? copy_parts : lc_run_alone)(expression);
}

void lc_evaluate_stepwise(lc_expression *const *outputs, int count) {
  for (int i = 0; i < count; i++)
    if (!outputs[i]->forgotten && !store(outputs[i])) return;
}
