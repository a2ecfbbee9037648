#include "array/promote.h"

static lc_dtype dtype_of(const lc_input *input) {
  return input->array ? input->array->dtype : input->value.dtype;
}

/* Arrays promote each other. A Lua value counts only where it is of a kind that they cannot
   store. */
static lc_dtype common_dtype(const lc_input *inputs, int count) {
  lc_dtype arrays = LC_BOOL, values = LC_BOOL;
  for (int i = 0; i < count; i++) {
    lc_dtype dtype = dtype_of(&inputs[i]);
    if (inputs[i].array) arrays = lc_promote(arrays, dtype);
    else values = lc_promote(values, dtype);
  }
  return lc_may_store(values, arrays) ? arrays : values;
}

/* As in Lua, a bitwise operation takes a float that is an integer. */
static bool make_integers(lc_error *error, lc_call *call) {
  for (int i = 0; i < call->arity; i++) {
    lc_input *input = &call->in[i];
    if (!lc_is_float(dtype_of(input))) continue;
    if (input->array)
      return lc_fail_argument(error, i + 1, "integer or bool expected, got %s",
                              lc_dtype_name(input->array->dtype));
    int64_t integer;
    if (!lc_real_to_integer(input->value.as.f, &integer))
      return lc_fail_argument(error, i + 1, "number has no integer representation");
    input->value = lc_integer(integer);
  }
  return true;
}

/* Whether casting to `compute` could change an integer operand of a comparison. */
static bool would_change(const lc_input *input, lc_dtype compute) {
  if (lc_kind_of(dtype_of(input)) != LC_KIND_INTEGER) return false;
  if (input->array) return lc_is_float(compute) && lc_width(input->array->dtype) == 8;
  if (!lc_is_float(compute)) return !lc_fits(input->value, compute);
  int64_t exact_up_to = (int64_t)1 << lc_dtype_describe(compute).digits;
  return input->value.as.i > exact_up_to || input->value.as.i < -exact_up_to;
}

/* Beside halves a number keeps the precision of float32, except to be compared. */
static bool adapt_values(lc_error *error, lc_call *call, lc_dtype common) {
  lc_op op = call->operation.op;
  lc_dtype compute = call->operation.compute;
  for (int i = 0; i < call->arity; i++) {
    lc_value *value = &call->in[i].value;
    if (call->in[i].array) continue;
    if (value->dtype != LC_BOOL && !lc_check_fit(error, i + 1, *value, compute)) return false;
    if (lc_is_half(common) && call->result == LC_BOOL) *value = lc_cast_value(*value, common);
    *value = lc_cast_value(*value, compute);
    if (i == 1 && lc_op_describe(op)->form == LC_QUOTIENT && !lc_is_float(compute) &&
        value->as.u == 0)
      return lc_fail(error, "attempt to perform 'n%s0'", op == LC_IDIV ? "//" : "%%");
  }
  return true;
}

/* A sum of 64-bit integers is exact where its operands as floats would not be. */
static lc_dtype widen_for(lc_op op, lc_dtype compute, lc_dtype into) {
  const lc_op_info *info = lc_op_describe(op);
  if (into == LC_ANY_DTYPE || info->form == LC_TEST) return compute;
  if (lc_is_float(compute)) return lc_widen_for(compute, into);
  if (!(info->integers & LC_OVERFLOWS) || (lc_width(compute) == 8 && op != LC_MUL)) return compute;
  bool stays_whole = info->domain != LC_NUMBERS || info->form == LC_QUOTIENT;
  return lc_widen_for(compute, stays_whole && lc_is_float(into) ? LC_INT64 : into);
}

/* A base or an exponent is always a number. */
static bool check_signs(lc_error *error, const lc_call *call, lc_dtype compute) {
  const lc_op_info *info = lc_op_describe(call->operation.op);
  for (int i = 0; i < call->arity && info->form != LC_POWER; i++) {
    bool is_shifted = i == 0 && info->domain == LC_INTEGERS;
    if (!(info->integers & LC_SIGNLESS) && !is_shifted && !call->in[i].array &&
        !lc_check_unambiguous(error, i + 1, call->in[i].value, compute))
      return false;
  }
  return true;
}

/* Most calls are arithmetic on arrays of one float dtype, and on Lua's floats. */
static bool resolve_floats(lc_call *call, lc_dtype dtype) {
  for (int i = 0; i < call->arity; i++)
    if (dtype_of(&call->in[i]) != (call->in[i].array ? dtype : LC_FLOAT64)) return false;
  call->result = dtype;
  call->operation.compute = dtype = lc_native_dtype(dtype);
  call->operation.exact = false;
  for (lc_input *each = call->in; dtype == LC_FLOAT32 && each < call->in + call->arity; each++)
    if (!each->array) each->value = (lc_value){dtype, {.single = (float)each->value.as.f}};
  return true;
}

bool lc_resolve_dtypes(lc_error *error, lc_call *call, lc_op op, const lc_input *inputs,
                       lc_dtype into) {
  const lc_op_info *info = lc_op_describe(op);
  lc_domain domain = info->domain;
  call->operation.op = op;
  call->arity = info->arity;
  call->is_terms = false;
  for (int i = 0; i < info->arity; i++) call->in[i] = inputs[i];
  const lc_array *some = inputs[0].array ? inputs[0].array : inputs[info->arity - 1].array;
  if (into == LC_ANY_DTYPE && some && lc_is_float(some->dtype) &&
      (domain == LC_NUMBERS || domain == LC_FLOATS) && info->form != LC_TEST &&
      info->form != LC_CHOICE && resolve_floats(call, some->dtype))
    return true;

  bool bitwise = domain == LC_BITS || domain == LC_INTEGERS;
  if (bitwise && !make_integers(error, call)) return false;
  if (info->form == LC_CHOICE && dtype_of(&inputs[0]) != LC_BOOL)
    return lc_fail_argument(error, 1, "bool expected, got %s", lc_dtype_name(dtype_of(&inputs[0])));
  lc_dtype compute = common_dtype(call->in, call->arity);
  if (compute == LC_BOOL && !LC_COMPUTES_IN(domain, bool))
    return lc_fail_argument(error, 1,
                            "arithmetic on bool needs a numeric operand; use astype, or & | ~");
  if (bitwise && lc_is_float(compute))
    return lc_fail_argument(error, 2,
                            "no integer dtype holds both uint64 and signed values; use astype");
  if (compute == LC_UINT64 && !check_signs(error, call, compute)) return false;
  if (domain == LC_FLOATS && !lc_is_float(compute)) compute = LC_FLOAT64;
  compute = widen_for(op, compute, into);

  call->operation.exact = info->form == LC_TEST && call->arity == 2 &&
                          (would_change(&inputs[0], compute) || would_change(&inputs[1], compute));
  call->operation.compute = call->operation.exact ? LC_FLOAT64 : lc_native_dtype(compute);
  call->result = info->form == LC_TEST ? LC_BOOL : compute;
  return call->operation.exact || adapt_values(error, call, compute);
}
