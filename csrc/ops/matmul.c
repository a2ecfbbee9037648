/* Matrix products, over batches that broadcast. */
#include "array/operand.h"
#include "array/view.h"
#include "device/queue.h"
#include "ops/dot_products.h"
#include "ops/elementwise.h"
#include "ops/output.h"
#include "ops/routines.h"

/* A vector is a row on the left of a product and a column on the right. */
static lc_array as_matrix(const lc_array *array, bool on_left) {
  lc_array matrix = *array;
  if (array->shape.ndim > 1) return matrix;
  matrix.shape = (lc_shape){2, {array->shape.dim[0], 1}};
  if (on_left) lc_swap_axes(&matrix, 0, 1);
  return matrix;
}

static lc_shape batch_of(const lc_array *matrices) {
  lc_shape batch = matrices->shape;
  batch.ndim = (int)lc_max(batch.ndim - 2, 0);
  return batch;
}

static int64_t rows_of(const lc_array *matrices) {
  return matrices->shape.dim[matrices->shape.ndim - 2];
}

static int64_t columns_of(const lc_array *matrices) {
  return matrices->shape.dim[matrices->shape.ndim - 1];
}

/* A matrix that a batch repeats is copied once. */
static bool copy_distinct(lc_array *out, const lc_array *given, lc_dtype dtype) {
  lc_array distinct = *given;
  for (int d = 0; d < given->shape.ndim - 2; d++)
    if (given->stride[d] == 0) distinct.shape.dim[d] = 1;
  if (!lc_astype(out, &distinct, dtype)) return false;
  for (int d = 0; d < given->shape.ndim - 2; d++)
    if (given->stride[d] == 0) out->stride[d] = 0;
  out->shape = given->shape;
  return true;
}

/* BLAS reads a matrix or its transpose in place, given rows that are contiguous and ascend. */
static bool for_blas(lc_array *out, const lc_array *given, lc_dtype dtype) {
  lc_array matrices = *given;
  int64_t rows = rows_of(given), columns = columns_of(given),
          *stride = &matrices.stride[given->shape.ndim - 2];
  if (columns == 1) stride[1] = 1;
  if (rows == 1) stride[0] = stride[1] == 1 ? columns : 1;
  bool readable = stride[1] == 1 ? stride[0] >= columns : stride[0] == 1 && stride[1] >= rows;
  for (int d = 0; d < given->shape.ndim - 2; d++) readable &= given->stride[d] >= 0;
  if (!readable || given->dtype != dtype) return copy_distinct(out, given, dtype);
  lc_array_share(out, &matrices);
  return true;
}

/* The operands of out, a and b along the batch, in as few dimensions as they allow. */
static lc_shape line_up(lc_operand *along, const lc_array *target, const lc_array *a,
                        const lc_array *b) {
  lc_command batch = {.count = 3, .operands = along, .shape = batch_of(a)};
  lc_array factors[] = {*a, *b};
  for (int i = 0; i < 2; i++) factors[i].shape = batch_of(&factors[i]);
  lc_broadcast(&batch.shape, &factors[1].shape);
  along[0] = lc_as_target(target);
  for (int i = 0; i < 2; i++)
    lc_input_operand(&along[i + 1], &(lc_input){&factors[i]}, &batch.shape);
  lc_simplify(&batch);
  return batch.shape;
}

/* Matrices that follow each other, and meet the same one, are as good as one tall matrix. */
static void stack_rows(lc_command *command) {
  const lc_operand *out = &command->operands[0], *a = out + 1, *b = out + 2;
  int64_t *dim = command->shape.dim;
  if (b->stride[2] != 0 || lc_is_transposed(a) || a->stride[2] != dim[0] * a->stride[0] ||
      out->stride[2] != dim[0] * dim[1])
    return;
  dim[0] *= dim[3];
  dim[3] = 1;
}

/* A command takes the batch's longest dimension, and there is one for each place along the rest. */
static bool enqueue(const lc_array *target, bool is_new, const lc_array *a, const lc_array *b) {
  lc_operand along[3], operands[3];
  lc_shape batch = line_up(along, target, a, b);
  const int64_t *strides[] = {(int64_t[]){columns_of(b), 1}, &a->stride[a->shape.ndim - 2],
                              &b->stride[b->shape.ndim - 2]};
  int longest = 0;
  for (int d = 1; d < batch.ndim; d++) longest = batch.dim[d] > batch.dim[longest] ? d : longest;
  lc_shape shape = {4, {rows_of(a), columns_of(b), columns_of(a), batch.dim[longest]}};
  batch.dim[longest] = 1;
  for (int64_t place = 0; place < lc_size(&batch); place++) {
    for (int i = 0; i < 3; i++) {
      operands[i] = along[i];
      for (int64_t d = 0, rest = place; d < batch.ndim; rest /= batch.dim[d++])
        operands[i].offset += rest % batch.dim[d] * along[i].stride[d] * lc_width(along[i].dtype);
      memcpy(operands[i].stride, strides[i], 2 * sizeof(int64_t));
      operands[i].stride[2] = along[i].stride[longest];
    }
    lc_command command = {LC_MATMUL, 3, operands, shape};
    stack_rows(&command);
    if (is_new && lc_size(&batch) == 1) return lc_perform_product(target, &command, a, b);
    if (!lc_enqueue(lc_device_of(target), &command)) return false;
  }
  return true;
}

static bool multiply(const lc_array *target, bool is_new, lc_array left, lc_array right,
                     lc_dtype dtype) {
  if (lc_size(&target->shape) == 0 || columns_of(&left) == 0)
    return lc_assign(target, lc_of_value(lc_real(0)));
  lc_array a = {0}, b = {0};
  bool ok =
      for_blas(&a, &left, dtype) && for_blas(&b, &right, dtype) && enqueue(target, is_new, &a, &b);
  LC_CLOSE_ALL(&a, &b);
  return ok;
}

static bool check_factor(const lc_array *array, int argument) {
  return array->shape.ndim > 0 ||
         lc_fail_argument(lc_errors(array), argument, "matrix or vector expected, got shape {}");
}

static bool product_shape(const lc_array *a, const lc_array *b, lc_shape *shape) {
  if (!check_factor(a, 1) || !check_factor(b, 2) || !lc_check_device(b, 2, lc_device_of(a)))
    return false;
  lc_shape others = batch_of(b);
  int64_t depth = b->shape.ndim == 1 ? columns_of(b) : rows_of(b);
  *shape = batch_of(a);
  if (columns_of(a) != depth || !lc_broadcast(shape, &others))
    return lc_fail_argument(lc_errors(a), 2, "shapes %s and %s cannot be multiplied",
                            lc_shape_text(&a->shape).text, lc_shape_text(&b->shape).text);
  if (a->shape.ndim > 1) shape->dim[shape->ndim++] = rows_of(a);
  if (b->shape.ndim > 1) shape->dim[shape->ndim++] = columns_of(b);
  return true;
}

static lc_dtype result_dtype(const lc_argument *arg) {
  lc_dtype common = lc_promote(arg[1].array->dtype, arg[2].array->dtype);
  return arg[3].array   ? lc_widen_for(common, arg[3].array->dtype)
         : arg[4].given ? arg[4].dtype
                        : common;
}

/* Shapes that do not fit are refused here for all dtypes. */
bool lc_suits_blas(const lc_argument *arg) {
  const lc_array *a = arg[1].array, *b = arg[2].array;
  lc_dtype dtype = result_dtype(arg);
  bool only_widens = !arg[4].given ||
                     (!arg[3].given && lc_promote(lc_promote(a->dtype, b->dtype), dtype) == dtype);
  return (only_widens && lc_kind_of(dtype) >= LC_KIND_FLOAT) ||
         !product_shape(a, b, &(lc_shape){0});
}

bool lc_primitive_matmul(lc_array *out, const lc_argument *arg) {
  const lc_array *a = arg[1].array, *b = arg[2].array;
  lc_dtype common = lc_promote(a->dtype, b->dtype), dtype = result_dtype(arg);
  bool in_halves =
      lc_is_half(common) && lc_width(dtype) <= 4 && lc_device_of(a)->backend->multiplies_halves;
  lc_result result = {.dtype = dtype, .inputs = {a, b}};
  lc_array target = {0}, rounded = {0};
  if (!product_shape(a, b, &result.shape)) return false;
  bool by_sums = lc_suits_dot_products(a, b, &result.shape, dtype),
       rounds = lc_is_half(dtype) && !in_halves && !by_sums;
  if (rounds) result.dtype = LC_FLOAT32;
  bool ok = lc_open_target(&target, &result, out, 3), is_new = target.buffer != out->buffer;
  ok = ok && target.buffer &&
       (by_sums ? lc_dot_products(&target, is_new, a, b)
                : multiply(&target, is_new, as_matrix(a, true), as_matrix(b, false),
                           in_halves ? common : result.dtype)) &&
       (!rounds || lc_astype(&rounded, &target, dtype)) &&
       lc_deliver(out, rounds ? &rounded : &target);
  LC_CLOSE_ALL(&target, &rounded);
  return ok;
}

/* Other products are deferred, and so is the addition that follows them. */
bool lc_suits_affine(const lc_argument *arg) {
  const lc_array *a = arg[1].array, *b = arg[2].array;
  const lc_backend *backend = lc_device_of(a)->backend;
  lc_shape shape = {2, {rows_of(a), columns_of(b)}};
  return backend->runs_networks && lc_is_float(a->dtype) &&
         (double)lc_size(&shape) * (double)columns_of(a) > LC_MOST_DEFERRED_TERMS &&
         !lc_suits_dot_products(a, b, &shape, a->dtype);
}

/* Of two matrices and a row, all of one dtype. */
bool lc_primitive_affine(lc_array *out, const lc_argument *arg) {
  const lc_array *left = arg[1].array, *right = arg[2].array;
  lc_shape shape = {4, {rows_of(left), columns_of(right), columns_of(left), 1}};
  lc_array a = {0}, b = {0}, bias = {0};
  bool ok = lc_array_new(out, lc_device_of(left), left->dtype,
                         (lc_shape){2, {shape.dim[0], shape.dim[1]}}) &&
            for_blas(&a, left, left->dtype) && for_blas(&b, right, left->dtype) &&
            lc_aligned(&bias, arg[3].array);
  lc_operand operands[] = {lc_as_target(out), lc_as_source(&a), lc_as_source(&b),
                           lc_as_source(&bias)};
  ok = ok && lc_enqueue(lc_device_of(out), &(lc_command){LC_LINEAR, 4, operands, shape});
  LC_CLOSE_ALL(&a, &b, &bias);
  return ok;
}
