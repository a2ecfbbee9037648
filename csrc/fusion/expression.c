#include "fusion/expression.h"

#include <stdlib.h>

lc_expression *lc_expression_new(lc_device *device, lc_opcode opcode, lc_dtype dtype,
                                 const lc_shape *shape) {
  lc_context *context = device->context;
  lc_expression *expression =
      lc_free_list_pop(&context->error, &context->free_expressions, sizeof *expression);
  if (!expression) return NULL;
  lc_clear(expression, offsetof(lc_expression, shape));
  expression->device = device;
  expression->opcode = opcode;
  expression->dtype = dtype;
  expression->place = -1;
  expression->line = context->line;
  expression->serial = ++context->serial;
  expression->shape = *shape;
  lc_list_init(&expression->link);
  lc_list_init(&expression->bypasses);
  return expression;
}

void lc_go_by_rows(lc_expression *expression, lc_rows *rows) {
  if (expression->rows || !rows) return;
  expression->rows = lc_rows_retain(rows);
  rows->deferred++;
  rows->offsets->holds++;
}

bool lc_counts_lines(const lc_shape *shape, const lc_shape *whole, unsigned axes) {
  bool keeps = shape->ndim == whole->ndim;
  if (axes >> whole->ndim || !(keeps || shape->ndim == whole->ndim - __builtin_popcount(axes)))
    return false;
  for (int d = 0, own = 0; d < whole->ndim; d++) {
    bool is_folded = axes >> d & 1;
    if ((keeps || !is_folded) && shape->dim[own++] != (is_folded ? 1 : whole->dim[d])) return false;
  }
  return true;
}

/* Whether an operand goes through all of its buffer in order, and stands still along the `axes`. */
static inline bool runs_through(const lc_operand *operand, const lc_shape *shape, unsigned axes) {
  if ((unsigned)shape->ndim > LC_MAX_DIMS) __builtin_unreachable(); /* for the analyzer */
  int64_t size = 1;
  for (int d = shape->ndim - 1; d >= 0; d--) {
    if (shape->dim[d] > 1 && operand->stride[d] != (axes >> d & 1 ? 0 : size)) return false;
    size *= axes >> d & 1 ? 1 : shape->dim[d];
  }
  return operand->access == LC_BY_STRIDE && !operand->breakpoints &&
         (size_t)(size * lc_width(operand->dtype)) == operand->buffer->bytes;
}

bool lc_is_plain_copy(const lc_expression *value) {
  const lc_operand *from = &value->in->operand;
  if (value->opcode == LC_STORE) {
    for (const lc_use *use = value->in; use < value->in + value->arity; use++)
      if (lc_source_of(use) || use->operand.dtype != value->dtype) return false;
    return true;
  }
  return value->opcode == LC_APPLY && value->operation.op == LC_COPY && from->buffer &&
         !from->buffer->expression && from->dtype == value->dtype &&
         runs_through(from, &value->shape, 0);
}

static lc_dependency dependency_of(const lc_use *use, const lc_expression *source, bool is_whole) {
  const lc_expression *reader = use->reader;
  const lc_shape *shape = &reader->shape;
  unsigned axes = source->line_axes;
  bool folds = source->opcode == LC_FOLD;
  if (use->operand.dtype != source->dtype || source->opcode >= LC_STORE ||
      reader->opcode == LC_MULTIPLY ||
      (reader->rows && source->rows && reader->rows != source->rows) ||
      ((reader->opcode == LC_GATHER || reader->opcode == LC_SCATTER) && use == &reader->in[1]) ||
      (reader->axes && source->scattered))
    return LC_IN_MEMORY;
  if (is_whole && (folds ? axes && lc_counts_lines(shape, &source->shape, axes)
                         : lc_same_shape(shape, &source->shape)))
    return LC_SAME_INDEX;
  bool by_line = axes &&
                 (folds ? lc_same_shape(shape, &source->shape)
                        : lc_counts_lines(&source->shape, shape, axes) &&
                              lc_size(shape) == lc_size(&source->shape) * source->line_length) &&
                 runs_through(&use->operand, shape, axes);
  if (by_line) return LC_BY_LINE;
  return source->opcode == LC_APPLY && !source->rows && use->operand.access == LC_BY_STRIDE
             ? LC_OTHER_INDEX
             : LC_IN_MEMORY;
}

void lc_consume(lc_expression *expression) {
  lc_pending *pending = expression->device->pending;
  bool was_required = lc_is_required(expression);
  expression->consumed = true;
  if (was_required && !lc_is_required(expression) && pending->held >= expression->result->bytes)
    pending->held -= expression->result->bytes;
}

bool lc_keep(lc_expression *expression) {
  bool was_required = lc_is_required(expression);
  expression->kept = lc_buffer_allocate(expression->result);
  if (expression->kept && !was_required && expression->place >= 0)
    expression->device->pending->held += expression->result->bytes;
  return expression->kept;
}

static void inherit(lc_expression *reader, const lc_expression *source) {
  if (reader->opcode == LC_APPLY && source->line_axes) {
    reader->line_axes = source->line_axes;
    reader->line_length = source->line_length;
  }
  if (source->opcode == LC_FOLD) return;
  lc_go_by_rows(reader, source->rows);
  reader->scattered |= source->scattered;
  reader->spreads |= source->spreads;
  reader->gathers |= source->gathers && !source->kept;
}

/* The part of a stack that has all of an array's elements, if one does. The index is then into that
   part. */
static const lc_use *find_part(lc_index *index, const lc_expression *stack, const lc_array *array) {
  if (stack->is_planar) {
    int64_t size = lc_size(&stack->shape), bytes = size * lc_width(stack->dtype);
    lc_span span = lc_span_of(array);
    index->offset -= span.from / bytes * size;
    return span.from / bytes == (span.to - 1) / bytes ? &stack->in[span.from / bytes] : NULL;
  }
  const lc_use *part = &stack->in[index->offset % stack->arity];
  index->offset /= stack->arity;
  for (int d = 0; d < LC_MAX_DIMS; index->stride[d++] /= stack->arity)
    if (index->stride[d] % stack->arity != 0) return NULL;
  return index->count == 0 ? part : NULL;
}

/* A use of one part of a stack, such as a real part, becomes a use of that part. A write's may not,
   since its inputs have been checked against its target. */
static bool bypass(lc_use *use, lc_expression *source, const lc_array *array) {
  const lc_expression *reader = use->reader;
  lc_operand *operand = &use->operand;
  if (source->kept || reader->target || reader->opcode == LC_GATHER ||
      reader->opcode == LC_MULTIPLY || operand->access != LC_BY_STRIDE ||
      operand->dtype != source->dtype)
    return false;
  lc_index outer, inner, both;
  lc_index_of(&outer, use);
  const lc_use *chosen = find_part(&outer, source, array);
  if (!chosen || chosen->operand.access != LC_BY_STRIDE || chosen->operand.dtype != source->dtype)
    return false;
  /* The reader's breakpoints stay as they are, so they have to suit both. */
  lc_index_of(&inner, chosen);
  if (runs_through(&chosen->operand, &source->shape, 0)) both = outer;
  else if (outer.count > 0 || !lc_compose(&both, &outer, &reader->shape, &inner, &source->shape) ||
           both.count > 0)
    return false;
  lc_list_push(&source->bypasses, &use->bypass);
  use->own_offset = operand->offset;
  memcpy(use->own_stride, operand->stride, sizeof use->own_stride);
  operand->buffer = chosen->operand.buffer;
  operand->offset = both.offset * lc_width(operand->dtype);
  memcpy(operand->stride, both.stride, sizeof both.stride);
  lc_consume(source);
  return true;
}

/* A write is over before the next one looks at the span. */
static void widen_span(const lc_expression *reader, const lc_array *array, bool is_whole) {
  lc_buffer *buffer = array->buffer;
  if (!lc_is_used(buffer)) buffer->used_from = INT64_MAX, buffer->used_to = 0;
  if (reader->target) return;
  lc_span span = is_whole ? (lc_span){0, (int64_t)buffer->bytes} : lc_span_of(array);
  buffer->used_from = lc_min(buffer->used_from, span.from);
  buffer->used_to = lc_max(buffer->used_to, span.to);
}

void lc_add_use(lc_expression *reader, const lc_array *array) {
  lc_use *use = &reader->in[reader->arity++];
  use->reader = reader;
  use->dependency = LC_IN_MEMORY;
  lc_list_init(&use->bypass);
  if (!array) return;

  lc_expression *source = array->buffer->expression;
  bool bypasses = source && source->opcode == LC_STORE && bypass(use, source, array),
       is_whole = reader->opcode != LC_MULTIPLY && runs_through(&use->operand, &reader->shape, 0);
  if (!bypasses) widen_span(reader, array, is_whole);
  lc_buffer *buffer = use->operand.buffer;
  lc_list_push(&buffer->uses, &use->link);

  if ((source = buffer->expression)) use->dependency = dependency_of(use, source, is_whole);
  if (source && use->dependency == LC_SAME_INDEX) inherit(reader, source);
  else if (reader->shape.ndim > 1 && llabs(use->operand.stride[reader->shape.ndim - 1]) > 4)
    reader->scattered |= lc_size(&array->shape) == lc_size(&reader->shape); /* or caches have it */
  /* It then needs whole lines of its own, and cannot be had along with an earlier fold's. */
  if ((reader->spreads |= use->dependency == LC_BY_LINE) && reader->opcode == LC_APPLY)
    reader->line_axes = reader->line_length = 0;
  if (source && use->dependency == LC_OTHER_INDEX)
    reader->scattered |= source->scattered && !source->kept;
  reader->reads_arrays = true;
  reader->streams |=
      (!source || source->kept || source->streams) && (is_whole || lc_is_read_from_memory(use));
  if (lc_is_inlined(use)) reader->signature = lc_mix(reader->signature, source->signature);
}

void lc_index_of(lc_index *index, const lc_use *use) {
  const lc_expression *reader = use->reader;
  const lc_operand *operand = &use->operand;
  memset(index, 0, offsetof(lc_index, breakpoints));
  index->offset = operand->offset / lc_width(operand->dtype);
  for (int d = 0; d < reader->shape.ndim; d++)
    index->stride[d] = reader->shape.dim[d] > 1 ? operand->stride[d] : 0;
  for (unsigned left = operand->breakpoints; left; left &= left - 1)
    index->breakpoints[index->count++] = reader->breakpoints[__builtin_ctz(left)];
}

void lc_set_index(lc_expression *reader, lc_operand *operand, const lc_index *index) {
  operand->offset = index->offset * lc_width(operand->dtype);
  memcpy(operand->stride, index->stride, sizeof operand->stride);
  for (int i = 0; i < index->count; i++) {
    operand->breakpoints |= 1 << reader->breakpoint_count;
    reader->breakpoints[reader->breakpoint_count++] = index->breakpoints[i];
  }
}

void lc_unpin(lc_expression *expression) {
  if (--expression->pins == 0 && expression->forgotten)
    lc_free_list_push(&expression->device->context->free_expressions, expression);
}

static void dismantle(lc_expression *expression) {
  lc_device *device = expression->device;
  if (expression->place >= 0) device->pending->window[expression->place] = NULL;
  device->pending->has_holes |= expression->place >= 0;
  if (expression->result) expression->result->expression = NULL;
  lc_list_remove(&expression->link);
  while (!lc_list_empty(&expression->bypasses)) lc_list_leave(expression->bypasses.next);
  for (int i = 0; i < expression->arity; i++) {
    lc_use *use = &expression->in[i];
    if (!use->operand.buffer) continue;
    lc_list_remove(&use->link);
    lc_list_remove(&use->bypass);
    lc_buffer_review(use->operand.buffer);
  }
  if (expression->rows) {
    expression->rows->deferred--;
    lc_buffer_unhold(expression->rows->offsets);
    lc_rows_drop(expression->rows);
  }
  lc_buffer_drop(expression->scratch);
  expression->forgotten = true;
  expression->pins++;
  lc_unpin(expression);
}

/* Once a stack is stored, what read past it reads it again, so that its inputs can go.
   It may no longer use those itself, if it read past another that was stored first. */
static void end_bypasses(const lc_expression *stored) {
  lc_buffer *result = stored->result;
  for (lc_link *link = stored->bypasses.next; link != &stored->bypasses; link = link->next) {
    lc_use *use = LC_MEMBER(lc_use, bypass, link);
    lc_buffer *input = use->operand.buffer;
    use->dependency = LC_IN_MEMORY;
    use->operand.buffer = result;
    use->operand.offset = use->own_offset;
    memcpy(use->operand.stride, use->own_stride, sizeof use->own_stride);
    lc_list_remove(&use->link);
    lc_list_push(&result->uses, &use->link);
    result->used_from = 0;
    result->used_to = (int64_t)result->bytes;
    lc_buffer_review(input);
  }
}

void lc_forget(lc_expression *expression) {
  lc_buffer *result = expression->result;
  if (result && !result->freed && !lc_is_dead(result)) end_bypasses(expression);
  dismantle(expression);
  if (result) lc_buffer_review(result);
}

/* The window stays as it is, so that its plan does not depend on when the collector ran. */
bool lc_still_needs(lc_buffer *buffer) {
  lc_expression *expression = buffer->expression;
  if (expression && expression->place < 0 && !lc_is_used(buffer)) {
    dismantle(expression);
    return false;
  }
  lc_pending *pending = buffer->device->pending;
  if (!expression) lc_join_dead(buffer, &pending->dead);
  else if (lc_is_required(expression)) pending->holds_dead = true;
  else lc_buffer_release(buffer);
  return true;
}
