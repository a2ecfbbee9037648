#include "ops/short_reduce.h"

#include "array/operand.h"
#include "array/view.h"
#include "fusion/expression.h"

#define MOST_TERMS 4
#define FEW_ELEMENTS (1 << 14) /* cost less to fold than the calls do to make */

/* A sum of float64 has to watch for overflow. A result that keeps its axes is likely to meet its
   lines again, and a fold has those on the chip. What is gathered would be stored for the slices.
 */
bool lc_is_short(lc_reduction reduction, const lc_folding *folding, const lc_array *array,
                 bool keeps) {
  lc_fold_kind kind = folding->fold.kind;
  const lc_expression *source = array->buffer->expression;
  int64_t terms = lc_lines_along(&array->shape, folding->axes).dim[1];
  if (source && source->gathers && !source->kept) return false;
  return (!keeps || (source && (!source->streams || source->opcode == LC_STORE))) && terms > 1 &&
         terms <= MOST_TERMS && lc_size(&array->shape) > FEW_ELEMENTS && !array->rows &&
         lc_device_of(array)->context->mode != LC_EAGER && !lc_is_exposed(array->buffer) &&
         (kind == LC_SUM_SINGLE || (kind == LC_SUM_INTEGER && reduction == LC_SUM) ||
          (kind == LC_SQUARES_SINGLE && !lc_device_of(array)->env.is_slow_at_doubles) ||
          reduction == LC_MIN || reduction == LC_MAX);
}

/* The values that have that place in their lines. */
static lc_array term_at(const lc_array *array, unsigned axes, const lc_shape *shape,
                        int64_t place) {
  lc_array term = *array;
  term.shape = *shape;
  for (int d = array->shape.ndim - 1, own = shape->ndim; d >= 0; d--) {
    bool is_folded = axes >> d & 1;
    if (!is_folded || shape->ndim == array->shape.ndim) term.stride[--own] = array->stride[d];
    if (!is_folded) continue;
    term.offset += place % array->shape.dim[d] * array->stride[d] * lc_width(array->dtype);
    place /= array->shape.dim[d];
  }
  return term;
}

static bool make(lc_array *next, lc_call call) { return lc_make_intermediate(next, &call); }

static bool go_on(lc_array *total, lc_call call) {
  lc_array next = {0};
  bool ok = make(&next, call);
  lc_let_go(total, ok);
  lc_array_move(total, &next);
  return ok;
}

/* A total that has no buffer yet is nothing. */
static bool add_product(lc_array *total, lc_call product) {
  if (!total->buffer) return make(total, product);
  lc_array term = {0};
  lc_call sum = {{LC_ADD, product.result},     product.result, 2,
                 {lc_of(total), lc_of(&term)}, product.device, product.shape};
  bool ok = make(&term, product) && go_on(total, sum);
  lc_let_go(&term, ok);
  return ok;
}

/* It rounds as it would by way of float64, which has over twice the digits. */
static bool is_one_addition(const lc_folding *folding, const lc_array *array) {
  return folding->fold.kind == LC_SUM_SINGLE && !folding->fold.mean &&
         lc_lines_along(&array->shape, folding->axes).dim[1] == 2;
}

static bool fold_terms(lc_array *total, lc_op op, const lc_shape *shape, const lc_folding *folding,
                       const lc_array *array) {
  lc_dtype dtype = op != LC_ADD || is_one_addition(folding, array)
                       ? lc_native_dtype(array->dtype)
                       : lc_wide_dtype(folding->fold.to);
  int64_t terms = lc_lines_along(&array->shape, folding->axes).dim[1];
  lc_array first = term_at(array, folding->axes, shape, 0);
  lc_call call = {{op, dtype}, dtype, 2, .device = lc_device_of(array), *shape};
  bool ok = true;
  for (int64_t i = op != LC_ADD; ok && i < terms; i++) {
    lc_array term = term_at(array, folding->axes, shape, i);
    call.in[0] = total->buffer  ? lc_of(total)
                 : op == LC_ADD ? lc_of_value((lc_value){dtype})
                                : lc_of(&first);
    call.in[1] = lc_of(&term);
    ok = go_on(total, call);
  }
  call.operation.op = LC_DIV;
  call.in[0] = lc_of(total);
  call.in[1] = lc_of_value(lc_real((double)terms));
  return ok && (!folding->fold.mean || go_on(total, call));
}

/* Squares of float32 are exact in float64. */
static bool find_norm(lc_array *total, const lc_shape *shape, const lc_folding *folding,
                      const lc_array *array) {
  lc_call call = {{LC_MUL, LC_FLOAT64}, LC_FLOAT64, 2, .device = lc_device_of(array), *shape};
  bool ok = true;
  for (int64_t i = 0; ok && i < lc_lines_along(&array->shape, folding->axes).dim[1]; i++) {
    lc_array term = term_at(array, folding->axes, shape, i);
    call.in[0] = call.in[1] = lc_of(&term);
    ok = add_product(total, call);
  }
  call.operation.op = LC_SQRT;
  call.arity = 1;
  call.in[0] = lc_of(total);
  return ok && go_on(total, call);
}

/* A term is copied, so that both parts' need of it counts as one use of the array. */
static bool sum_in_pairs(lc_array *high, const lc_shape *shape, const lc_folding *folding,
                         const lc_array *array) {
  int64_t terms = lc_lines_along(&array->shape, folding->axes).dim[1];
  lc_array first = term_at(array, folding->axes, shape, 0), low = {0};
  lc_call call = {{LC_PAIR_LOW, LC_FLOAT32}, LC_FLOAT32, 3, .device = lc_device_of(array), *shape};
  call.in[0] = lc_of(high);
  call.in[1] = lc_of_value((lc_value){LC_FLOAT32});
  bool ok = make(high, lc_cast_call(&first, LC_FLOAT32));
  for (int64_t i = 1; ok && i < terms; i++) {
    lc_array view = term_at(array, folding->axes, shape, i), term = {0}, next_low = {0};
    call.in[2] = lc_of(&term);
    call.operation.op = LC_PAIR_LOW;
    ok = make(&term, lc_cast_call(&view, LC_FLOAT32)) && make(&next_low, call);
    call.operation.op = LC_PAIR_HIGH;
    ok = ok && go_on(high, call);
    lc_let_go(&term, ok);
    lc_let_go(&low, ok);
    lc_array_move(&low, &next_low);
    call.in[1] = lc_of(&low);
  }
  int64_t count = (folding->fold.mean ? terms : 1) * (lc_is_half(folding->fold.to) ? -1 : 1);
  call.operation.op = LC_PAIR_MEAN;
  call.in[2] = lc_of_value(lc_cast_value(lc_integer(count), LC_FLOAT32));
  ok = ok && go_on(high, call);
  lc_let_go(&low, ok);
  return ok;
}

bool lc_reduce_by_slices(lc_array *out, const lc_shape *shape, lc_reduction reduction,
                         const lc_folding *folding, const lc_array *array) {
  lc_op op = reduction == LC_MIN ? LC_MINIMUM : reduction == LC_MAX ? LC_MAXIMUM : LC_ADD;
  bool in_pairs = folding->fold.kind == LC_SUM_SINGLE &&
                  lc_device_of(array)->env.is_slow_at_doubles && !is_one_addition(folding, array);
  lc_array total = {0};
  bool ok = (in_pairs               ? sum_in_pairs(&total, shape, folding, array)
             : reduction == LC_NORM ? find_norm(&total, shape, folding, array)
                                    : fold_terms(&total, op, shape, folding, array)) &&
            lc_astype(out, &total, folding->fold.to);
  lc_let_go(&total, ok);
  return ok;
}

/* Tensor cores take eight terms of halves at once. */
bool lc_is_short_product(int64_t depth, int64_t results, lc_dtype dtype) {
  return depth <= (lc_is_half(dtype) ? MOST_TERMS : 2 * MOST_TERMS) && results > FEW_ELEMENTS;
}

bool lc_multiply_by_slices(lc_array *out, const lc_shape *shape, lc_dtype dtype,
                           const lc_array *left, const lc_array *right) {
  lc_dtype native = lc_native_dtype(dtype);
  lc_call multiply = {{LC_MUL, native}, native, 2, .device = lc_device_of(left), *shape};
  multiply.is_terms = true;
  int last = shape->ndim;
  lc_array total = {0};
  bool ok = true;
  for (int64_t i = 0; ok && i < left->shape.dim[last]; i++) {
    lc_array a = *left, b = *right;
    lc_select(&a, last, i);
    lc_select(&b, last, i);
    multiply.in[0] = lc_of(&a);
    multiply.in[1] = lc_of(&b);
    ok = add_product(&total, multiply);
  }
  ok = ok && lc_astype(out, &total, dtype);
  lc_let_go(&total, ok);
  return ok;
}
