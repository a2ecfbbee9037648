#include "ops/stacks.h"

#include "array/view.h"
#include "fusion/window.h"

#define FEW_ELEMENTS (1 << 14) /* in a part cost less to store than its calls do to make */
/* A longer chain has no more use for its parts, and only takes more calls. */
#define MOST_SPLITS 12

bool lc_can_stack(const lc_array *parts, int64_t count, int along) {
  bool can = count > 1 && count <= LC_MAX_PARTS && (along == 0 || along == parts->shape.ndim - 1);
  for (int i = 0; can && i < count; i++)
    can = parts[i].shape.dim[along] == 1 && !lc_is_complex(parts[i].dtype);
  return can;
}

static bool is_in_registers(const lc_buffer *buffer) {
  return buffer && buffer->expression && !buffer->expression->kept;
}

/* In a graph the calls take no time. */
static bool are_large(const lc_context *context, const lc_shape *part) {
  return lc_size(part) > FEW_ELEMENTS || context->recording;
}

bool lc_are_large_formulas(const lc_array *parts, int64_t count) {
  bool all = are_large(lc_device_of(parts)->context, &parts->shape);
  for (int i = 0; i < count; i++) all &= is_in_registers(parts[i].buffer);
  return all;
}

static bool stack_of(lc_array *out, const lc_array *parts, int count, bool is_planar,
                     lc_dtype dtype) {
  lc_input inputs[LC_MAX_PARTS];
  for (int i = 0; i < count; i++) inputs[i] = lc_of(&parts[i]);
  return lc_defer_stack(out, inputs, count, is_planar, dtype);
}

bool lc_stack(lc_array *out, const lc_array *parts, int count, int along, lc_dtype dtype) {
  lc_array bare[LC_MAX_PARTS];
  for (int i = 0; i < count; i++) {
    bare[i] = parts[i];
    lc_select(&bare[i], along, 0);
  }
  return stack_of(out, bare, count, along < parts->shape.ndim - 1, dtype);
}

/* The axis of its parts, if an input is all of a stack that is worth splitting; or -1. */
static int axis_of_parts(const lc_array *array, const lc_call *call) {
  const lc_expression *stack = array ? array->buffer->expression : NULL;
  if (!stack || stack->opcode != LC_STORE || stack->kept || stack->place < 0 ||
      stack->dtype != array->dtype || array->shape.ndim < 2 ||
      !are_large(call->device->context, &stack->shape))
    return -1;
  int along = stack->is_planar ? 0 : array->shape.ndim - 1;
  bool some_deferred = false;
  for (int k = 0; k < stack->arity; k++)
    some_deferred |= is_in_registers(stack->in[k].operand.buffer);
  return some_deferred && array->shape.dim[along] == stack->arity &&
                 lc_same_shape(&array->shape, &call->shape) && lc_is_contiguous(array) &&
                 (size_t)lc_nbytes(array) == array->buffer->bytes
             ? along
             : -1;
}

static bool make_part(lc_array *part, const lc_call *whole, int along, int place) {
  lc_call call = *whole;
  lc_array slices[LC_MAX_ARITY];
  for (int i = 0; i < call.arity; i++) {
    if (!call.in[i].array) continue;
    lc_array *slice = &slices[i];
    *slice = *call.in[i].array;
    int own = along - (whole->shape.ndim - slice->shape.ndim);
    if (own >= 0) lc_select(slice, own, slice->shape.dim[own] > 1 ? place : 0);
    call.in[i].array = slice;
  }
  lc_array model = {.shape = whole->shape};
  lc_select(&model, along, 0);
  call.shape = model.shape;
  return lc_make_intermediate(part, &call);
}

static bool may_split(const lc_call *call, const lc_array *out) {
  for (int i = 0; i < call->arity; i++)
    if (call->in[i].array && lc_is_exposed(call->in[i].array->buffer)) return false;
  return !out->buffer && !lc_is_complex(call->result);
}

static bool split(const lc_call *call, int along, int splits, lc_array *out) {
  lc_array parts[LC_MAX_PARTS] = {0};
  int count = (int)call->shape.dim[along];
  bool ok = lc_make_room(call->device, count + 1);
  for (int i = 0; ok && i < count; i++) ok = make_part(&parts[i], call, along, i);
  ok = ok && stack_of(out, parts, count, along == 0, call->result);
  if (ok && out->buffer->expression) out->buffer->expression->splits = splits;
  out->per_row_of = parts->per_row_of;
  for (int i = 0; i < count; i++) lc_let_go(&parts[i], ok);
  return ok;
}

static __attribute__((noinline)) bool split_if_worth_it(const lc_call *call, lc_array *out) {
  int along = -1, splits = MOST_SPLITS;
  for (int i = 0; i < call->arity; i++) {
    int own = axis_of_parts(call->in[i].array, call);
    if (own < 0 || call->in[i].array->buffer->expression->splits >= splits) continue;
    along = own;
    splits = call->in[i].array->buffer->expression->splits;
  }
  return along >= 0 && may_split(call, out) ? split(call, along, splits + 1, out)
                                            : lc_perform(call, out);
}

bool lc_perform_by_parts(const lc_call *call, lc_array *out) {
  return (call->device->pending->has_stacks ? split_if_worth_it : lc_perform)(call, out);
}
