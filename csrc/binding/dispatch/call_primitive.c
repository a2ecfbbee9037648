#include "binding/dispatch/call_primitive.h"

#include "binding/args/array_list.h"
#include "binding/args/from_table.h"
#include "binding/args/read_argument.h"
#include "binding/dispatch/trace.h"
#include "binding/runtime/fault_report.h"
#include "binding/runtime/tracking.h"
#include "ops/elementwise.h"
#include "ops/reduce.h"

/* A list is read whole before anything is written, so a bad value leaves the target as it was.
   What it becomes suits the first array. */
static bool convert(lc_frame *frame, int slot, const lc_array *first, lc_array *made) {
  lc_argument *argument = &frame->actuals[slot];
  switch (frame->function->signature.formals[slot - 1].conversion) {
  case LC_AS_IS: return true;
  case LC_TO_DEVICE: return (argument->device = lc_get_device(frame, slot)) != NULL;
  case LC_TO_ARRAYS:
    argument->arrays.items = lc_get_arrays(frame, slot, &argument->arrays.count);
    return argument->arrays.items &&
           (argument->arrays.count > 0 || lc_refuse(frame, slot, "there is nothing to join"));
  case LC_TO_INDICES:
    lc_watch_indices(frame);
    return argument->array || lc_dense_from_table(frame, slot, lc_device_of(first), LC_INT64,
                                                  (lc_array *)(argument->array = made));
  case LC_TO_VALUES:
    /* Those for a whole jagged array come straight after it. */
    return !lua_istable(frame->L, slot) ||
           lc_values_from_table(frame, slot, first, first->rows && slot == 2,
                                (lc_array *)(argument->array = made));
  }
  __builtin_unreachable();
}

static bool convert_and_run(lc_frame *frame, lc_array *out) {
  const lc_signature *signature = &frame->function->signature;
  lc_array made[1 + LC_MAX_FORMALS];
  const lc_array *first = frame->actuals[1].array ? frame->actuals[1].array : out;
  int slot = 0;
  bool ok = true;
  while (ok && slot < signature->positional) {
    lc_array_init(&made[++slot]);
    ok = convert(frame, slot, first, &made[slot]);
  }
  ok = ok && frame->function->row.primitive->run(out, frame->actuals);
  for (; slot > 0; slot--) {
    if (signature->formals[slot - 1].conversion == LC_TO_ARRAYS)
      free(frame->actuals[slot].arrays.items);
    if (frame->actuals[slot].array == &made[slot]) frame->actuals[slot].array = NULL;
    lc_array_close(&made[slot]);
  }
  return ok;
}

static int push_value(lc_frame *frame, lc_primitive_kind kind) {
  const lc_argument *arg = frame->actuals;
  lc_value value;
  bool ok = lc_fetch_arrays(frame) &&
            (kind == LC_ELEMENTWISE
                 ? lc_apply_to_values(frame->context, arg, &value)
                 : lc_reduce_to_value((lc_reduction)arg->integer, arg[1].array, &value));
  if (ok) lc_push_value(frame->L, value);
  if (kind == LC_REDUCTION) lc_spoil_trace(frame);
  return lc_results(ok, 1);
}

int lc_call_primitive(lc_frame *frame) {
  const lc_function *function = frame->function;
  const lc_primitive *primitive = function->row.primitive;
  if (lc_gives_value(frame, primitive->kind)) return push_value(frame, primitive->kind);
  int written = primitive->kind == LC_WRITE ? 1 : function->out_slot;
  bool is_new = written == 0 || !frame->actuals[written].given;
  if (!is_new) lua_pushvalue(frame->L, written);
  lc_array *out = is_new ? lc_push_array(frame) : lc_get_array(frame, written);
  if (!out || !lc_fetch_arrays(frame)) return LC_FAILED;
  if (primitive->kind == LC_VIEW) lc_array_share(out, frame->actuals[1].array);
  if (!(function->converts ? convert_and_run(frame, out) : primitive->run(out, frame->actuals)))
    return LC_FAILED;
  const lc_handle *source =
      primitive->kind == LC_VIEW ? lc_handle_of(frame->actuals[1].array) : NULL;
  if (source && (source->key || source->is_number)) lc_pass_on_marks(lc_handle_of(out), source);
  if (frame->state->nesting.trace) lc_trace_primitive(frame, out, written * !is_new);
  return 1;
}
