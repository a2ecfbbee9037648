/* The table of primitives. Those in `core` are private, and their callers in Lua check what a
   signature cannot say. */
#include "ops/primitives.h"

#include "array/reduction.h"
#include "device/error_site.h"

// clang-format off
#define OPERANDS_1 "a: real operand"
#define OPERANDS_2 OPERANDS_1 ", b: real operand"
#define OPERANDS_3 "mask: real operand, " OPERANDS_2
#define OUT ", out?: real out, {out})"
/* Lua or Python give the place of these functions' `out` to one more operand. */
#define OUT_IS_AMBIGUOUS(op) \
  ((op) == LC_ATAN || (op) == LC_LOG || (op) == LC_MINIMUM || (op) == LC_MAXIMUM || (op) == LC_HYPOT)
#define ELEMENTWISE(op, name, arity, domain, form, ...) \
  {LC_ELEMENTWISE, \
   (op) == LC_COPY           ? ":copy(a: array)" \
   : (op) == LC_CLAMP        ? name "(a: real operand, low?: real operand, high?: real operand" OUT \
   : (form) == LC_PRIVATE_OP ? "core." name "(" OPERANDS_##arity OUT \
   : OUT_IS_AMBIGUOUS(op)    ? name "(" OPERANDS_##arity ", out?: real operand_out, {out})" \
                             : name "(" OPERANDS_##arity OUT, \
   (op) == LC_COPY ? lc_primitive_copy : lc_primitive_elementwise, op, \
   (op) == LC_CLAMP ? lc_has_both_bounds : NULL},

#define REDUCED "(a: real array, axis?: reduced, {axis, keep: boolean, out: real out"
#define CAN_SKIP_NAN(outcome) ((outcome) == LC_GIVES_MEAN || (outcome) == LC_GIVES_ELEMENT)
#define REDUCTION(id, name, outcome, ...) \
  {LC_REDUCTION, \
   (id) == LC_SUM                ? name REDUCED ", dtype: dtype, skipnan: boolean})" \
   : (outcome) == LC_GIVES_TOTAL ? name REDUCED ", dtype: dtype})" \
   : (outcome) == LC_GIVES_ROOT  ? "core." name REDUCED "})" \
   : CAN_SKIP_NAN(outcome)       ? name REDUCED ", skipnan: boolean})" \
                                 : name REDUCED "})", \
   lc_primitive_reduce, id, \
   (outcome) == LC_GIVES_TOTAL || CAN_SKIP_NAN(outcome) ? lc_is_plain_reduction : lc_has_plain_axes},

#define INDICES "indices: array|index_list|number"

const lc_primitive lc_primitives[] = {
  LC_OPS(ELEMENTWISE)
  LC_REDUCTIONS(REDUCTION)

  {LC_COMPUTATION, "alloc_like(a: array, dtype?: dtype)", lc_primitive_alloc_like},
  {LC_COMPUTATION, ":astype(a: array, dtype: dtype)", lc_primitive_astype, 0, lc_keeps_parts},
  {LC_COMPUTATION, ":to(a: array, device: device)", lc_primitive_to},
  {LC_WRITE, ":set(a: array, source: operand|list)", lc_primitive_set},
  {LC_WRITE, ":fill(a: array, value: value)", lc_primitive_set},
  {LC_WRITE, "core.set_entry(a: array, index: count, source: operand|list)", lc_primitive_set_entry},

  {LC_VIEW, "core.select(a: array, index: count)", lc_primitive_select},
  {LC_VIEW, ":slice(a: array, first: integer, last?: integer, {axis: integer, step: integer})",
   lc_primitive_slice},
  {LC_VIEW, ":reshape(a: array, shape: integers)", lc_primitive_reshape},
  {LC_VIEW, ":transpose(a: dense, axes?: integers)", lc_primitive_transpose},
  {LC_VIEW, "matrix_transpose(a: matrix)", lc_primitive_matrix_transpose},
  {LC_VIEW, "broadcast_to(a: dense, shape: shape)", lc_primitive_broadcast_to},
  {LC_VIEW, "windows(a: dense, size: count, axis?: integer, {axis, step: count})",
   lc_primitive_windows},
  {LC_VIEW, "core.diagonal(matrices: matrix)", lc_primitive_diagonal},
  {LC_VIEW, "core.span(a: dense)", lc_primitive_span},
  {LC_VIEW, "core.restride(a: dense, dtype: dtype, offset: integer, shape: shape, strides: integers)",
   lc_primitive_restride},
  {LC_VIEW, "reinterpret(a: array, dtype: dtype)", lc_primitive_reinterpret},
  {LC_VIEW, "core.part(a: array, imaginary?: boolean)", lc_primitive_part},

  {LC_COMPUTATION, "take(a: array, " INDICES ", out?: out, {axis: integer, out})",
   lc_primitive_take, LC_BAD_INDEX, lc_takes_items},
  {LC_COMPUTATION, "core.take_in_rows(a: dense, " INDICES ")", lc_primitive_take, LC_BAD_POSITION},
  {LC_COMPUTATION, "core.take_label(a: dense, " INDICES ")", lc_primitive_take, LC_BAD_LABEL},
  {LC_COMPUTATION, "core.take_choice(a: dense, " INDICES ")", lc_primitive_take, LC_BAD_WEIGHTS},
  {LC_WRITE, "put(a: dense, " INDICES ", values: operand|list, mode?: 'add'|'min'|'max', "
   "{axis: integer, mode})",
   lc_primitive_put, 0, lc_puts_natively},
  {LC_COMPUTATION, "nonzero(mask: real dense, {split: boolean})", lc_primitive_nonzero, 0,
   lc_gives_flat_positions},
  {LC_COMPUTATION, "core.compact(a: array, mask: array)", lc_primitive_compact},
  {LC_COMPUTATION, "cuda.concat(list: array_list, axis?: integer, {axis})", lc_primitive_concat},
  {LC_COMPUTATION, "roll(a: dense, shift: integers, axis?: integers, {axis})", lc_primitive_roll, 0,
   lc_rolls_one_axis},
  {LC_COMPUTATION,
   "core.border(a: dense, axis: count, before: count, after: count, "
   "mode: 'constant'|'edge'|'reflect'|'wrap', filler?: dense)", lc_primitive_border},
  {LC_COMPUTATION, "core.complex(re: real operand, im: real operand)", lc_primitive_complex},

  {LC_COMPUTATION,
   "cumsum(a: real array, axis?: integer, {axis, dtype: dtype, include_initial: boolean})",
   lc_primitive_scan, LC_SUM, lc_is_plain_scan},
  {LC_COMPUTATION, "core.running_product(a: real array, axis: integer)", lc_primitive_scan, LC_PROD},
  {LC_COMPUTATION, "sort(a: real array, axis?: integer, {axis, descending: boolean})",
   lc_primitive_sort, false},
  {LC_COMPUTATION, "argsort(a: real array, axis?: integer, {axis, descending: boolean})",
   lc_primitive_sort, true},
  {LC_COMPUTATION, "core.find_best(a: real dense, axis: integer, descending: boolean, count: count)",
   lc_primitive_find_best},
  {LC_COMPUTATION, "core.search(sorted: real vector, values: real array, after_equals?: boolean)",
   lc_primitive_search},

  {LC_COMPUTATION, "matmul(a: array, b: dense, out?: out, {out, dtype: dtype})",
   lc_primitive_matmul, 0, lc_suits_blas},
  {LC_COMPUTATION,
   "core.correlate(a: real dense, taps: real dense, shape: shape, starts: integers, wanted?: dense)",
   lc_primitive_correlate},
  {LC_COMPUTATION,
   "core.decompose(routine: 'lu'|'cholesky'|'reflect'|'form_q'|'eigh'|'eig'|'svd', a: dense, "
   "list?: dense|boolean, left?: dense|boolean, right?: dense|boolean)", lc_primitive_decompose},
  {LC_COMPUTATION,
   "core.fourier(a: dense, direction: 'forward'|'backward'|'from real'|'to real', rank: count, "
   "length: count)", lc_primitive_fourier},

  {LC_COMPUTATION, "core.affine(a: matrix, b: matrix, bias: vector)", lc_primitive_affine, 0,
   lc_suits_affine},
  {LC_COMPUTATION,
   "core.convolution(wanted: 'output'|'input'|'weight', shape: shape, a: dense, b: dense, "
   "stride: integers, padding: integers, dilation: integers)",
   lc_primitive_convolution, 0, lc_has_convolution},
  {LC_COMPUTATION,
   "core.flash_attention(q: dense, k: dense, v: dense, scale: number, "
   "causality: 'none'|'first'|'last', bias?: dense, places?: dense, longest?: integers, "
   "statistics?: dense, attended?: dense, g?: dense, to_k?: dense, to_v?: dense)",
   lc_primitive_attention, 0, lc_has_attention},
  {LC_WRITE,
   "core.adam(factors: matrix, arrays: array_list, first: count, beta1: number, beta2: number, "
   "eps: number)", lc_primitive_adam},

  {LC_VIEW, "core.values(j: jagged)", lc_primitive_values},
  {LC_VIEW, "core.with_rows(values: dense, model: jagged)", lc_primitive_with_rows},
  {LC_VIEW, "core.with_offsets(values: dense, offsets: dense, none_empty?: boolean)",
   lc_primitive_with_offsets},
  {LC_VIEW, "cuda.unflatten(values: dense, lengths: dense|index_list|number)",
   lc_primitive_unflatten},
  {LC_COMPUTATION, "core.offsets(j: jagged)", lc_primitive_offsets},
  {LC_COMPUTATION, ":lengths(j: jagged)", lc_primitive_lengths},
  {LC_COMPUTATION, ":row_ids(j: jagged)", lc_primitive_row_ids},
  {LC_COMPUTATION, "core.softmax_rows(j: real jagged)", lc_primitive_softmax_rows},
  {0}};
// clang-format on
