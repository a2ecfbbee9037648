/* Elementwise operations as functions, methods and operators, and the copying conversions. */
#include "ops/elementwise.h"
#include "binding/arguments.h"
#include "binding/topics.h"
#include "ops/jagged.h"

/* Elsewhere, a number in the place of `out` is a count of digits or a base. */
static bool refuse_number_as_out(lc_frame *frame, lc_op op, int index) {
  static const char *const advice[LC_OP_COUNT] = {
      [LC_ROUND] = "; for 2 digits, write (a * 100):round() / 100",
      [LC_LOG] = "; for another base, write a:log() / math.log(base)",
      [LC_MINIMUM] = "; for three operands, write a:minimum(b):minimum(c)",
      [LC_MAXIMUM] = "; for three operands, write a:maximum(b):maximum(c)",
  };
  return lc_refuse(frame, index, "array for the result expected, got number%s",
                   advice[op] ? advice[op] : "");
}

static int apply(lc_frame *frame) {
  lua_State *L = frame->L;
  lc_op op = (lc_op)frame->function->variant;
  int arity = lc_op_describe(op)->arity;
  if (frame->function->arity == arity) lua_pushnil(L); /* an operator has no `out` */
  if (op == LC_CLAMP && (lua_isnil(L, 2) || lua_isnil(L, 3))) return lc_delegate(frame);
  int out_type = lua_type(L, arity + 1);
  if (out_type == LUA_TNUMBER) return lc_results(refuse_number_as_out(frame, op, arity + 1), 0);
  bool values_only = out_type == LUA_TNIL;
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

static int refuse_order(lc_frame *frame) {
  return lc_results(
      lc_fail(frame->error,
              "attempt to compare arrays; use lt, le, gt or ge, which give an array of bool"),
      0);
}

/* `copy` is `astype` without the dtype. */
static int convert(lc_frame *frame) {
  lc_array *out = lc_push_array(frame);
  const lc_array *array = out ? lc_get_array(frame, 1, LC_ON_ARRAYS) : NULL;
  if (!array) return LC_FAILED;
  lc_dtype dtype = array->dtype;
  if (frame->function->arity == 2 && !lc_get_dtype(frame, 2, &dtype)) return LC_FAILED;
  if (!lc_is_complex(dtype) && !lc_check_real(frame, 1, array->dtype)) return LC_FAILED;
  lc_call call = lc_cast_call(array, dtype);
  return lc_results(lc_perform(&call, out), 1);
}

static int to(lc_frame *frame) {
  lc_array *out = lc_push_array(frame);
  const lc_array *array = out ? lc_get_array(frame, 1, LC_ON_ARRAYS) : NULL;
  lc_device *device = array ? lc_get_device(frame, 2) : NULL;
  return lc_results(device && lc_copy_to(out, array, device), 1);
}

void lc_open_elementwise(lua_State *L) {
  static const char *const operators[LC_OP_COUNT] = {
      [LC_ADD] = "__add",   [LC_SUB] = "__sub", [LC_MUL] = "__mul",   [LC_DIV] = "__div",
      [LC_IDIV] = "__idiv", [LC_MOD] = "__mod", [LC_POW] = "__pow",   [LC_NEG] = "__unm",
      [LC_BAND] = "__band", [LC_BOR] = "__bor", [LC_BXOR] = "__bxor", [LC_BNOT] = "__bnot",
      [LC_SHL] = "__shl",   [LC_SHR] = "__shr",
  };
  for (lc_op op = 0; op < LC_OP_COUNT; op++) {
    const lc_op_info *info = lc_op_describe(op);
    if (info->form == LC_PRIVATE_OP) continue;
    lc_function forms[] = {
        {info->name, apply, info->arity + 1, LC_PUBLIC | LC_ON_ARRAYS, (int)op},
        {operators[op], apply, info->arity, LC_ON_DENSE, (int)op, info->name},
    };
    lc_define(L, forms, operators[op] ? 2 : 1);
  }
  static const lc_function functions[] = {
      {"__lt", refuse_order, 0, LC_ON_DENSE},
      {"__le", refuse_order, 0, LC_ON_DENSE},
      {"copy", convert, 1, LC_ON_ARRAYS, .surplus = LC_NO_DTYPE, .moves_complex = true},
      {"astype", convert, 2, LC_ON_ARRAYS, .surplus = LC_NO_OUT, .moves_complex = true},
      {"to", to, 2, LC_ON_ARRAYS, .surplus = LC_NO_DTYPE, .moves_complex = true},
  };
  LC_DEFINE(L, functions);
}
