/* Elementwise operations as functions, methods and operators, and the copying conversions. */
#include "ops/elementwise.h"

#include <stdio.h>

#include "binding/arguments.h"
#include "binding/compose.h"
#include "binding/topics.h"
#include "ops/jagged.h"

static int apply(lc_frame *frame) {
  lua_State *L = frame->L;
  lc_op op = (lc_op)frame->function->row.variant;
  int arity = lc_op_describe(op)->arity;
  bool values_only = lua_isnil(L, arity + 1);
  for (int i = 1; values_only && i <= arity; i++) values_only = lua_type(L, i) != LUA_TUSERDATA;

  lc_array *out = values_only ? NULL : lc_push_out(frame, arity + 1);
  if (!values_only && !out) return LC_FAILED;
  lc_input inputs[LC_MAX_ARITY];
  for (int i = 0; i < arity; i++)
    if (!lc_get_input(frame, i + 1, &inputs[i])) return LC_FAILED;
  if (out) return lc_results(lc_apply_to_inputs(frame->context, out, op, inputs), 1);
  lc_value result;
  if (!lc_apply_to_values(frame->context, op, inputs, &result)) return LC_FAILED;
  lc_push_value(L, result);
  return 1;
}

static bool has_both_bounds(const lc_frame *frame) {
  return !lua_isnil(frame->L, 2) && !lua_isnil(frame->L, 3);
}

static int compare(lc_frame *frame) {
  if (lc_push_foreign_metamethod(frame, frame->function->name)) return lc_tail_call(frame->L);
  return lc_results(
      lc_fail(frame->error,
              "attempt to compare arrays; use lt, le, gt or ge, which give an array of bool"),
      0);
}

/* `copy` is `astype` without the dtype. */
static int convert(lc_frame *frame) {
  lc_array *out = lc_push_array(frame);
  const lc_array *array = out ? lc_get_array(frame, 1) : NULL;
  if (!array) return LC_FAILED;
  lc_dtype dtype = frame->function->row.variant ? lc_dtype_at(frame, 2, 0) : array->dtype;
  lc_call call = lc_cast_call(array, dtype);
  return lc_results(lc_perform(&call, out), 1);
}

static bool keeps_parts(const lc_frame *frame) {
  const lc_array *array = lc_to_array(frame, 1);
  return !array || !lc_is_complex(array->dtype) || lc_is_complex(lc_dtype_at(frame, 2, 0));
}

static int to(lc_frame *frame) {
  lc_array *out = lc_push_array(frame);
  const lc_array *array = out ? lc_get_array(frame, 1) : NULL;
  lc_device *device = array ? lc_get_device(frame, 2) : NULL;
  return lc_results(device && lc_copy_to(out, array, device), 1);
}

/* Where another library takes a further argument in the place of `out`. */
static const struct {
  bool is_operand;
  const char *advice;
} elsewhere[LC_OP_COUNT] = {
    [LC_ROUND] = {false, "for 2 digits, write (a * 100):round() / 100"},
    [LC_ATAN] = {true, "for the angle of a point, write cuda.atan2(y, x)"},
    [LC_LOG] = {true, "for another base, write cuda.log(a) / cuda.log(base)"},
    [LC_MINIMUM] = {true, "for three operands, write a:minimum(b):minimum(c)"},
    [LC_MAXIMUM] = {true, "for three operands, write a:maximum(b):maximum(c)"},
    [LC_HYPOT] = {true, "for three operands, write a:hypot(b):hypot(c)"},
};

static void define_operation(lua_State *L, lc_op op) {
  static const char *const metamethods[LC_OP_COUNT] = {
      [LC_ADD] = "__add",   [LC_SUB] = "__sub", [LC_MUL] = "__mul",   [LC_DIV] = "__div",
      [LC_IDIV] = "__idiv", [LC_MOD] = "__mod", [LC_POW] = "__pow",   [LC_NEG] = "__unm",
      [LC_BAND] = "__band", [LC_BOR] = "__bor", [LC_BXOR] = "__bxor", [LC_BNOT] = "__bnot",
      [LC_SHL] = "__shl",   [LC_SHR] = "__shr",
  };
  const lc_op_info *info = lc_op_describe(op);
  const char *operands = op == LC_CLAMP ? "a: real operand, low?: real operand, high?: real operand"
                         : op == LC_WHERE   ? "mask: real operand, a: real operand, b: real operand"
                         : info->arity == 2 ? "a: real operand, b: real operand"
                                            : "a: real operand";
  lc_text signature;
  snprintf(signature.text, sizeof signature.text, "%s%s(%s, out?: real %s, {out})",
           info->form == LC_PRIVATE_OP ? "core." : "", info->name, operands,
           elsewhere[op].is_operand ? "operand_out" : "out");
  lc_define(L,
            &(lc_definition){signature.text, apply, (int)op,
                             op == LC_CLAMP ? has_both_bounds : NULL, elsewhere[op].advice,
                             metamethods[op]},
            1);
}

void lc_open_elementwise(lua_State *L) {
  for (lc_op op = 0; op < LC_OP_COUNT; op++)
    if (op != LC_COPY) define_operation(L, op);
  static const lc_definition functions[] = {
      {":__lt(a: array|value|table, b: any)", compare},
      {":__le(a: array|value|table, b: any)", compare},
      {":copy(a: array)", convert},
      {":astype(a: array, dtype: dtype)", convert, true, keeps_parts},
      {":to(a: array, device: string)", to},
  };
  LC_DEFINE(L, functions);
}
