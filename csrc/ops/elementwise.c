#include "ops/elementwise.h"

#include "array/promote.h"
#include "device/context.h"
#include "ops/jagged/broadcast.h"
#include "ops/stacks.h"

static lc_op read_inputs(lc_input *inputs, const lc_argument *arg) {
  lc_op op = (lc_op)arg->integer;
  for (int i = 0; i < lc_op_describe(op)->arity; i++) inputs[i] = lc_input_of(&arg[i + 1]);
  return op;
}

bool lc_apply_to_values(lc_context *context, const lc_argument *arg, lc_value *result) {
  lc_input inputs[LC_MAX_ARITY];
  lc_op op = read_inputs(inputs, arg);
  lc_call call;
  if (!lc_resolve_dtypes(&context->error, &call, op, inputs, LC_ANY_DTYPE)) return false;
  lc_device *host = lc_host_device(context);
  return host && lc_perform_on_values(host, &call, result);
}

bool lc_resolve_arguments(lc_context *context, lc_call *call, const lc_argument *arg) {
  lc_input inputs[LC_MAX_ARITY];
  lc_op op = read_inputs(inputs, arg);
  return lc_resolve(context, call, op, inputs, &(lc_array){0});
}

typedef bool performer(const lc_call *call, lc_array *out);

static bool resolve_and_perform(performer *perform, lc_context *context, lc_array *out, lc_op op,
                                const lc_input *inputs) {
  lc_call call;
  return lc_resolve(context, &call, op, inputs, out) && perform(&call, out);
}

/* This may change the inputs. */
static bool apply_to_inputs(performer *perform, lc_context *context, lc_array *out, lc_op op,
                            lc_input *inputs) {
  int arity = lc_op_describe(op)->arity;
  bool has_inner = lc_has_inner(out);
  for (int i = 0; i < arity; i++) has_inner |= lc_has_inner(inputs[i].array);
  if (!has_inner) return resolve_and_perform(perform, context, out, op, inputs);
  lc_array made[LC_MAX_ARITY] = {0};
  bool ok = lc_line_up(inputs, arity, 1, out, made) &&
            resolve_and_perform(perform, context, out, op, inputs);
  for (int i = 0; i < arity; i++) lc_array_close(&made[i]);
  return ok;
}

bool lc_has_both_bounds(const lc_argument *arg) { return arg[2].given && arg[3].given; }

bool lc_primitive_elementwise(lc_array *out, const lc_argument *arg) {
  lc_op op = (lc_op)arg->integer;
  lc_input inputs[LC_MAX_ARITY];
  const lc_array *some = out;
  bool is_dense = !out->rows;
  for (int i = 0, arity = lc_op_describe(op)->arity; i < arity; i++) {
    if (!(inputs[i] = lc_input_of(&arg[i + 1])).array) continue;
    some = inputs[i].array;
    is_dense &= !some->rows;
  }
  lc_context *context = lc_device_of(some)->context;
  return is_dense ? resolve_and_perform(lc_perform_by_parts, context, out, op, inputs)
                  : apply_to_inputs(lc_perform, context, out, op, inputs);
}

static bool join_parts(const lc_call *call, lc_array *out) {
  lc_call both = *call;
  both.result = lc_promote(call->result, LC_COMPLEX64);
  return lc_interleave(&both, out);
}

/* The parts broadcast, and become floats, as the operands of `hypot` do. */
bool lc_primitive_complex(lc_array *out, const lc_argument *arg) {
  const lc_array *some = arg[arg[1].array ? 1 : 2].array;
  lc_input inputs[LC_MAX_ARITY] = {lc_input_of(&arg[1]), lc_input_of(&arg[2])};
  return apply_to_inputs(join_parts, lc_device_of(some)->context, out, LC_HYPOT, inputs);
}

bool lc_apply(lc_array *out, lc_op op, lc_input a, lc_input b) {
  return apply_to_inputs(lc_perform, lc_device_of(a.array)->context, out, op,
                         (lc_input[LC_MAX_ARITY]){a, b});
}

bool lc_assign(const lc_array *out, lc_input source) {
  lc_call call;
  lc_array target = *out, made = {0};
  bool ok = (!lc_has_inner(out) || lc_line_up(&source, 1, 2, out, &made)) &&
            lc_resolve_assignment(&call, out, source) && lc_perform(&call, &target);
  lc_array_close(&made);
  return ok;
}

static bool overlaps_any(const lc_array *array, const lc_array *others, int count) {
  for (int i = 0; array && i < count; i++)
    if (lc_may_overlap(array, &others[i])) return true;
  return false;
}

bool lc_assign_all(const lc_array *outs, const lc_input *sources, int count) {
  lc_call calls[LC_MAX_WRITES];
  lc_array copies[2 * LC_MAX_WRITES], targets[LC_MAX_WRITES];
  int copied = 0, writes = 0;
  bool ok = true, together = true;
  for (int i = 0; ok && i < count; i++) {
    lc_input source = sources[i];
    if (overlaps_any(source.array, outs, count)) {
      copies[copied] = (lc_array){0};
      source.array = &copies[copied];
      ok = lc_astype(&copies[copied++], sources[i].array, sources[i].array->dtype);
    }
    if (ok && lc_has_inner(&outs[i])) {
      copies[copied] = (lc_array){0};
      ok = lc_line_up(&source, 1, 2, &outs[i], &copies[copied++]);
    }
    ok = ok && lc_resolve_assignment(&calls[writes], &outs[i], source);
    for (int k = 0; k < i; k++)
      together &=
          !lc_may_overlap(&outs[k], &outs[i]) && lc_device_of(&outs[k]) == lc_device_of(&outs[i]);
    together &= !lc_is_complex(outs[i].dtype);
    if (lc_size(&outs[i].shape) > 0) targets[writes++] = outs[i];
  }
  if (ok && together && writes > 0) ok = lc_perform_together(calls, targets, writes);
  for (int i = 0; ok && !together && i < writes; i++) ok = lc_perform(&calls[i], &targets[i]);
  while (copied > 0) lc_array_close(&copies[--copied]);
  return ok;
}
