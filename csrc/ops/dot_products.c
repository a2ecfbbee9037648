#include "ops/dot_products.h"

#include "array/reduction.h"
#include "array/view.h"
#include "fusion/calls/defer.h"
#include "fusion/window.h"

#define FEW_VECTORS 4
#define FEW_TERMS (1 << 22) /* beyond which it shows that each vector reads the matrix again */

static int64_t from_end(const int64_t *list, const lc_array *array, int place) {
  return list[array->shape.ndim - place];
}

static int64_t vectors_in(const lc_array *factor, int place) {
  return factor->shape.ndim == 1 ? 1 : from_end(factor->shape.dim, factor, place);
}

bool lc_suits_dot_products(const lc_array *a, const lc_array *b, const lc_shape *shape,
                           lc_dtype dtype) {
  int64_t depth = from_end(a->shape.dim, a, 1), results = lc_size(shape),
          vectors = lc_min(vectors_in(a, 2), vectors_in(b, 1));
  if (!lc_device_of(a)->backend->sums_products || !lc_is_float(dtype) || a->dtype != b->dtype ||
      lc_width(a->dtype) > lc_width(dtype) || lc_native_dtype(a->dtype) != lc_native_dtype(dtype) ||
      results == 0 || depth == 0 || shape->ndim == LC_MAX_DIMS || depth > INT64_MAX / 8 / results)
    return false;
  return vectors == 1 || (vectors <= FEW_VECTORS && depth * results <= FEW_TERMS);
}

/* The terms have the result's dimensions, and the summed one where the larger factor has it in
   memory. This says how many of the result's follow it. */
static int dimensions_after(const lc_array *a, const lc_array *b) {
  bool is_left = vectors_in(a, 2) >= vectors_in(b, 1);
  const lc_array *matrix = is_left ? a : b;
  if (vectors_in(matrix, 1 + is_left) == 1 ||
      llabs(from_end(matrix->stride, matrix, 2 - is_left)) <=
          llabs(from_end(matrix->stride, matrix, 1 + is_left)))
    return 0;
  return 1 + (is_left && b->shape.ndim > 1);
}

static void insert_axis(lc_array *view, int at) {
  int d = view->shape.ndim++;
  view->shape.dim[d] = 1;
  view->stride[d] = 0;
  for (; d > at; d--) lc_swap_axes(view, d - 1, d);
}

/* Both become batches of rows by columns by the summed axis, with no rows or columns for a vector.
   Then the summed axis goes to its place. */
static void line_up(lc_array *left, lc_array *right, int ndim, int summed) {
  bool are_matrices = left->shape.ndim > 1 && right->shape.ndim > 1;
  if (right->shape.ndim > 1) lc_swap_axes(right, right->shape.ndim - 2, right->shape.ndim - 1);
  if (are_matrices) insert_axis(left, left->shape.ndim - 1);
  if (are_matrices) insert_axis(right, right->shape.ndim - 2);
  for (lc_array *each = left; each; each = each == left ? right : NULL) {
    while (each->shape.ndim < ndim) insert_axis(each, 0);
    for (int d = ndim - 1; d > summed; d--) lc_swap_axes(each, d - 1, d);
  }
}

/* A program of its own gets through a transposed array much faster than a fold would. */
static bool store_if_scattered(const lc_array *factor) {
  const lc_expression *source = factor->buffer->expression;
  return !source || !source->scattered || lc_prepare_read(factor->buffer);
}

/* The terms take no memory, and those of halves are not rounded. */
bool lc_dot_products(const lc_array *out, bool is_new, const lc_array *a, const lc_array *b) {
  lc_device *device = lc_device_of(out);
  lc_dtype dtype = lc_native_dtype(a->dtype);
  lc_array left = *a, right = *b, terms;
  int summed = (int)lc_max(out->shape.ndim - dimensions_after(a, b), 0);
  line_up(&left, &right, out->shape.ndim + 1, summed);
  lc_call call = {{LC_MUL, dtype}, dtype,           2, {lc_of(&left), lc_of(&right)}, device,
                  left.shape,      .is_terms = true};
  lc_broadcast(&call.shape, &right.shape);
  lc_folding sum = {lc_fold_for(LC_SUM, dtype), LC_ALONG_LINES, 1u << summed};
  sum.fold.to = out->dtype;
  lc_array_init(&terms);
  bool is_exposed = lc_is_exposed(a->buffer) || lc_is_exposed(b->buffer),
       ok = store_if_scattered(a) && store_if_scattered(b) && lc_make_room(device, 2) &&
            lc_perform(&call, &terms) && lc_perform_fold(out, is_new, &sum, &terms) &&
            (!is_exposed || lc_perform_pending(device));
  lc_array_close(&terms);
  return ok;
}
