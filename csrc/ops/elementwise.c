#include "ops/elementwise.h"

#include "array/promote.h"
#include "device/context.h"

bool lc_apply_to_values(lc_context *context, lc_op op, const lc_input *inputs, lc_value *result) {
  lc_call call;
  if (!lc_resolve_dtypes(&context->error, &call, op, inputs)) return false;
  lc_device *host = lc_host_device(context);
  return host && lc_perform_on_values(host, &call, result);
}

bool lc_apply(lc_array *out, lc_op op, lc_input a, lc_input b) {
  lc_call call;
  return lc_resolve(lc_device_of(a.array)->context, &call, op, (lc_input[LC_MAX_ARITY]){a, b},
                    out) &&
         lc_perform(&call, out);
}

bool lc_assign(const lc_array *out, lc_input source) {
  lc_call call;
  lc_array target = *out;
  return lc_resolve_assignment(&call, out, source) && lc_perform(&call, &target);
}

static bool overlaps_any(const lc_array *array, const lc_array *others, int count) {
  for (int i = 0; array && i < count; i++)
    if (lc_may_overlap(array, &others[i])) return true;
  return false;
}

bool lc_assign_all(const lc_array *outs, const lc_input *sources, int count) {
  lc_call calls[LC_MAX_WRITES];
  lc_array copies[LC_MAX_WRITES], targets[LC_MAX_WRITES];
  int copied = 0, writes = 0;
  bool ok = true, together = true;
  for (int i = 0; ok && i < count; i++) {
    lc_input source = sources[i];
    if (overlaps_any(source.array, outs, count)) {
      copies[copied] = (lc_array){0};
      source.array = &copies[copied];
      ok = lc_astype(&copies[copied++], sources[i].array, sources[i].array->dtype);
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
