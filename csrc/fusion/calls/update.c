#include "fusion/calls/update.h"

#include "fusion/calls/construct.h"
#include "fusion/overwrite.h"
#include "fusion/window.h"

/* Each costs some work at every element, so a loop over the rows must soon go to memory. */
#define MOST_UPDATES 6
#define FEW_ELEMENTS 1024
#define LONG_RUN 32
#define MOST_MARGINS (LC_OWN_BREAKPOINTS / 2)

/* The elements of a shape that a view has. */
typedef struct {
  const lc_shape *shape;
  int64_t start[LC_MAX_DIMS], length[LC_MAX_DIMS];
  int view_dim[LC_MAX_DIMS]; /* where the length is more than 1 */
  int margins;
} box;

static bool find_box(box *b, const lc_array *view, const lc_shape *shape) {
  int64_t rest = view->offset / lc_width(view->dtype), stride = 1, size = 1;
  *b = (box){shape};
  for (int d = shape->ndim - 1; d >= 0; stride *= shape->dim[d--]) {
    b->start[d] = rest % shape->dim[d];
    rest /= shape->dim[d];
    b->length[d] = 1;
    for (int own = 0; shape->dim[d] > 1 && own < view->shape.ndim; own++)
      if (view->shape.dim[own] > 1 && view->stride[own] == stride)
        b->length[d] = view->shape.dim[b->view_dim[d] = own];
    if (b->start[d] + b->length[d] > shape->dim[d]) return false;
    b->margins += (b->start[d] > 0) + (b->start[d] + b->length[d] < shape->dim[d]);
    size *= b->length[d];
  }
  return size == lc_size(&view->shape);
}

/* Along a dimension the index stands still, goes as `inside` does through the box, and then stands
 * at `after`. */
static void cross_box(lc_index *index, const box *b, int d, lc_piece inside, int64_t after) {
  lc_piece pieces[3], *end = pieces;
  int64_t rest = b->shape->dim[d] - b->start[d] - b->length[d];
  inside.length = b->length[d];
  if (b->start[d] > 0) *end++ = (lc_piece){b->start[d], index->offset};
  *end++ = inside;
  if (rest > 0) *end++ = (lc_piece){rest, after};
  lc_set_pieces(index, d, pieces, (int)(end - pieces));
}

/* It counts the dimensions along which an element lies outside the box. */
static lc_index mask_for(const box *b) {
  lc_index mask = {0};
  for (int d = 0; d < b->shape->ndim; d++) mask.offset += b->start[d] > 0;
  for (int d = 0; d < b->shape->ndim; d++) {
    int64_t inside = mask.offset - (b->start[d] > 0);
    cross_box(&mask, b, d, (lc_piece){.first = inside}, inside + 1);
  }
  return mask;
}

/* Outside the box, an input gives its nearest element. */
static lc_index clamped(const box *b, const lc_operand *operand) {
  lc_index index = {operand->offset / lc_width(operand->dtype)};
  for (int d = 0; d < b->shape->ndim; d++) {
    int64_t step = b->length[d] > 1 ? operand->stride[b->view_dim[d]] : 0;
    cross_box(&index, b, d, (lc_piece){0, index.offset, step},
              index.offset + step * (b->length[d] - 1));
  }
  return index;
}

/* The call is computed for all of the array, and a mask costs much where it changes often. */
static bool is_worth_a_mask(const lc_call *call, const box *b) {
  int64_t size = 1, whole = lc_size(b->shape);
  int last = 0;
  for (int d = 0; d < b->shape->ndim; d++) {
    if (b->length[d] < b->shape->dim[d]) last = d;
    size *= b->length[d];
  }
  if (call->operation.op == LC_COPY && !call->in->array && last == 0) return true;
  return size >= whole - whole / 4 && lc_split(b->shape, last, LC_MAX_DIMS).dim[1] >= LONG_RUN;
}

/* A value that has come back into the window could be stored along with an input of the call's. */
static bool may_update(const lc_call *call, const lc_array *out) {
  const lc_expression *old = out->buffer->expression;
  if (old && (old->place < 0 || old->transient || old->recalls > 0 || old->rows || old->line_axes ||
              old->updates == MOST_UPDATES || old->dtype != out->dtype))
    return false;
  for (int i = 0; i < call->arity; i++)
    if (call->in[i].array && lc_is_exposed(call->in[i].array->buffer)) return false;
  return call->result == out->dtype && !call->rows && lc_may_write_later(out->buffer) &&
         (int64_t)out->buffer->bytes / lc_width(out->dtype) >= FEW_ELEMENTS;
}

/* An earlier write can go on only while nothing has read it. One that the new write hides would
   never be computed, which timings would show. */
static bool may_update_box(const lc_call *call, const lc_array *out, box *b) {
  const lc_expression *old = out->buffer->expression;
  if (!old || old->opcode != LC_APPLY ||
      (old->kept && !(old->overwrites && !lc_is_used(out->buffer))) ||
      !find_box(b, out, &old->shape))
    return false;
  int others = 0;
  bool reads_itself = false;
  for (int i = 0; i < call->arity; i++) {
    const lc_array *array = call->in[i].array;
    bool is_itself = array && lc_same_elements(array, out) && array->dtype == out->dtype;
    reads_itself |= is_itself;
    if (!array || is_itself) continue;
    if (array->buffer == out->buffer) return false;
    others++;
  }
  if (b->margins == 0) return reads_itself || (old->consumed && !old->kept);
  return !old->kept && b->margins <= MOST_MARGINS && b->margins * others <= LC_OWN_BREAKPOINTS &&
         is_worth_a_mask(call, b);
}

/* How many planes the array has, if the view is every second or third of its elements, as one
   coordinate of points or one colour of a picture is. Otherwise 0. */
static int count_planes(const lc_array *view) {
  int64_t count = (int64_t)view->buffer->bytes / lc_nbytes(view), stride = count;
  if (count < 2 || count > LC_MAX_ARITY) return 0;
  for (int d = view->shape.ndim - 1; d >= 0; stride *= view->shape.dim[d--])
    if (view->shape.dim[d] > 1 && view->stride[d] != stride) return 0;
  return (size_t)(stride * lc_width(view->dtype)) == view->buffer->bytes ? (int)count : 0;
}

/* Writing one plane goes through the memory of all. So it costs no more to make a stored array
   anew, which looks after its readers too. Its bytes may be those of another dtype, though, and
   only some dtypes are sure to pass them on as they are. */
static bool may_update_plane(const lc_array *out, int count) {
  const lc_expression *old = out->buffer->expression;
  if (!old)
    return lc_is_used(out->buffer) && lc_device_of(out)->context->mode != LC_EAGER &&
           out->dtype != LC_BOOL && !lc_is_half(out->dtype);
  if (old->kept) return lc_is_used(out->buffer) && !old->overwrites && !lc_is_reduction(old);
  return old->opcode == LC_APPLY ||
         (old->opcode == LC_STORE && old->arity == count && !old->is_planar);
}

static bool add_as_it_is(lc_expression *reader, const lc_array *array) {
  lc_set_operand(&reader->in[reader->arity].operand, array, false);
  return lc_add_input(reader, array);
}

/* The call, over all of the array. */
static bool add_call(lc_expression *written, const lc_call *call, const lc_array *out,
                     const lc_array *whole, const box *b) {
  bool ok = true;
  written->shape = whole->shape;
  for (int i = 0; ok && i < call->arity; i++) {
    const lc_array *array = call->in[i].array;
    if (array && lc_same_elements(array, out)) {
      ok = add_as_it_is(written, whole);
      continue;
    }
    lc_operand *operand = &written->in[i].operand;
    lc_input_operand(operand, &call->in[i], &call->shape);
    if (array) {
      lc_index index = clamped(b, operand);
      lc_set_index(written, operand, &index);
    }
    ok = lc_add_input(written, array);
  }
  return ok;
}

static bool add_choice(lc_expression *choice, const lc_array *whole, const lc_array *written,
                       const box *b) {
  lc_index mask = mask_for(b);
  choice->operation = (lc_operation){LC_WHERE, whole->dtype};
  choice->signature = (uint64_t)LC_WHERE << 8 | whole->dtype;
  choice->in->operand = (lc_operand){.dtype = LC_BOOL, .access = LC_OWN_INDEX};
  lc_set_index(choice, &choice->in->operand, &mask);
  return lc_add_input(choice, NULL) && add_as_it_is(choice, whole) && add_as_it_is(choice, written);
}

/* The other planes are as they were. */
static bool add_planes(lc_expression *all, int count, const lc_array *out, lc_buffer *written) {
  lc_array plane = *out, own = {written, .dtype = out->dtype};
  lc_set_row_major(&own, out->shape);
  bool ok = true;
  for (plane.offset = 0; ok && all->arity < count; plane.offset += lc_width(out->dtype))
    ok = add_as_it_is(all, plane.offset == out->offset ? &own : &plane);
  return ok;
}

static void hand_over_write(lc_expression *old, lc_expression *written) {
  written->kept = written->overwrites = true;
  old->kept = old->overwrites = old->consumed = false;
}

static void attach(lc_expression *expression, lc_buffer *result) {
  expression->result = result;
  result->expression = expression;
}

/* The old expression or block goes, with its readers, to a buffer that the script cannot see.
   `merged` is null if the write is to all of the array. */
static bool replace(lc_buffer *buffer, lc_expression *written, lc_expression *merged) {
  lc_expression *old = buffer->expression;
  lc_buffer *before = lc_buffer_new(buffer->device, LC_DEVICE_MEMORY, buffer->bytes);
  bool ok = before && ((old && (!old->kept || old->overwrites)) || lc_buffer_allocate(before));
  if (ok) {
    (old ? lc_move_uses : lc_move_readers)(buffer, before);
    if (old && old->overwrites) hand_over_write(old, written);
    if (old) attach(old, before), lc_consume(old);
    attach(merged ? merged : written, buffer);
    lc_join_window(written);
    if (merged) lc_join_window(merged);
  }
  lc_buffer_drop(before);
  return ok;
}

/* Gives back what it has, if the update has failed. */
static bool finish(lc_buffer *buffer, lc_expression *written, lc_expression *merged,
                   lc_buffer *after, bool ok) {
  ok = ok && replace(buffer, written, merged);
  if (!ok && merged) lc_forget(merged);
  if (!ok && written) lc_forget(written);
  lc_buffer_drop(after);
  return ok;
}

static bool update_box(const lc_call *call, const lc_array *out, const box *b) {
  lc_expression *old = out->buffer->expression, *written = lc_begin_call(call), *choice = NULL;
  lc_array whole = {out->buffer, .dtype = out->dtype};
  lc_set_row_major(&whole, old->shape);
  lc_array after = whole;
  after.buffer = lc_buffer_new(call->device, LC_DEVICE_MEMORY, out->buffer->bytes);
  if (written) written->updates = old->updates + (b->margins > 0);
  bool ok = written && after.buffer && add_call(written, call, out, &whole, b);
  if (ok && b->margins > 0) {
    attach(written, after.buffer);
    choice = lc_expression_new(call->device, LC_APPLY, out->dtype, &whole.shape);
    ok = choice && add_choice(choice, &whole, &after, b);
    if (ok) choice->updates = written->updates;
  }
  return finish(out->buffer, written, choice, after.buffer, ok);
}

/* The array becomes what `stack` would have made, so each element is still computed once. */
static bool update_plane(const lc_call *call, const lc_array *out, int count) {
  lc_expression *written = lc_begin_call(call), *all = NULL;
  lc_buffer *after = lc_buffer_new(call->device, LC_DEVICE_MEMORY, (size_t)lc_nbytes(out));
  bool ok = written && after && lc_add_inputs(written, call);
  if (ok) {
    attach(written, after);
    all = lc_expression_new(call->device, LC_STORE, out->dtype, &out->shape);
    ok = all && add_planes(all, count, out, after);
  }
  const lc_expression *old = out->buffer->expression;
  if (ok) all->updates = old && !old->kept ? old->updates + 1 : 1;
  return finish(out->buffer, written, all, after, ok);
}

bool lc_update_deferred(const lc_call *call, const lc_array *out) {
  if (!may_update(call, out)) return false;
  int planes = count_planes(out);
  if (planes > 0) return may_update_plane(out, planes) && update_plane(call, out, planes);
  box b;
  return may_update_box(call, out, &b) && update_box(call, out, &b);
}
