#include "ops/dot_products.h"

#include "array/reduction.h"
#include "array/view.h"
#include "fusion/calls/defer.h"
#include "fusion/window.h"
#include "ops/concat.h"
#include "ops/elementwise.h"
#include "ops/short_reduce.h"

#define FEW_VECTORS 4
#define FEW_TERMS (1 << 22) /* beyond which it shows that each vector reads the matrix again */
#define FEW_RESULTS 9       /* so few have lines that lie too close together for a fold */
#define CLOSE_BYTES 12      /* elements that are no farther apart can share their loads */
#define LONG_SUM 64         /* a shorter one leaves too many results to join */

static int64_t from_end(const int64_t *list, const lc_array *array, int place) {
  return list[array->shape.ndim - place];
}

static int64_t vectors_in(const lc_array *factor, int place) {
  return factor->shape.ndim == 1 ? 1 : from_end(factor->shape.dim, factor, place);
}

typedef enum { BY_LIBRARY, BY_SLICES, BY_ONE_FOLD, BY_VECTORS } method;

static method method_for(const lc_array *a, const lc_array *b, const lc_shape *shape,
                         lc_dtype dtype) {
  int64_t depth = from_end(a->shape.dim, a, 1), results = lc_size(shape),
          vectors = lc_min(vectors_in(a, 2), vectors_in(b, 1));
  if (!lc_device_of(a)->backend->sums_products || !lc_is_float(dtype) || a->dtype != b->dtype ||
      lc_width(a->dtype) > lc_width(dtype) || lc_native_dtype(a->dtype) != lc_native_dtype(dtype) ||
      results == 0 || depth == 0 || shape->ndim == LC_MAX_DIMS || depth > INT64_MAX / 8 / results)
    return BY_LIBRARY;
  if (lc_is_short_product(depth, results, a->dtype)) return BY_SLICES;
  if (vectors > FEW_VECTORS) return BY_LIBRARY;
  if (vectors == 1 || depth * results <= FEW_TERMS) return BY_ONE_FOLD;
  bool is_deep = shape->ndim == 2 && results <= FEW_RESULTS &&
                 lc_is_deep_product(shape->dim[0], shape->dim[1], depth, dtype);
  /* Widening each term of halves for several vectors would take longer than reading them. */
  return depth < LONG_SUM || lc_is_half(a->dtype) || is_deep ? BY_LIBRARY : BY_VECTORS;
}

bool lc_suits_dot_products(const lc_array *a, const lc_array *b, const lc_shape *shape,
                           lc_dtype dtype) {
  return method_for(a, b, shape, dtype) != BY_LIBRARY;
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
static bool sum_terms(const lc_array *out, bool is_new, const lc_array *a, const lc_array *b) {
  lc_device *device = lc_device_of(out);
  lc_dtype dtype = lc_native_dtype(a->dtype);
  lc_array left = *a, right = *b, terms;
  int summed = (int)lc_max(out->shape.ndim - dimensions_after(a, b), 0);
  unsigned axes = 1u << summed; // NOLINT(clang-analyzer-core.UndefinedBinaryOperatorResult)
  line_up(&left, &right, out->shape.ndim + 1, summed);
  /* The summed axis takes the place of a single row or column, so the terms have the matrix's
   * shape. */
  if (summed > 0 && out->shape.dim[summed - 1] == 1) {
    lc_select(&left, summed - 1, 0);
    lc_select(&right, summed - 1, 0);
    axes /= 2;
  }
  lc_call call = {{LC_MUL, dtype}, dtype,           2, {lc_of(&left), lc_of(&right)}, device,
                  left.shape,      .is_terms = true};
  lc_broadcast(&call.shape, &right.shape);
  lc_folding sum = {lc_fold_for(LC_SUM, dtype), LC_ALONG_LINES, axes};
  sum.fold.to = out->dtype;
  lc_array_init(&terms);
  bool ok = store_if_scattered(a) && store_if_scattered(b) && lc_make_room(device, 2) &&
            lc_perform(&call, &terms) && lc_perform_fold(out, is_new, &sum, &terms);
  lc_array_close(&terms);
  return ok;
}

/* Each of the matrix's lines reads all of the vectors, which is slow unless their elements are
   close together. */
static bool line_by_line(lc_array *out, const lc_array *vectors, bool is_left) {
  int last = vectors->shape.ndim - 1;
  int along = last - !is_left;
  if (llabs(vectors->stride[along]) * lc_width(vectors->dtype) <= CLOSE_BYTES)
    return lc_array_share(out, vectors), true;
  lc_array turned = *vectors;
  lc_swap_axes(&turned, along, last);
  if (!lc_astype(out, &turned, turned.dtype)) return false;
  lc_swap_axes(out, along, last);
  return !out->buffer->expression || lc_keep(out->buffer->expression);
}

/* These sums go over the matrix's own shape, and so share one pass with each other and with what
   makes the matrix. */
static bool sum_by_vectors(lc_array *out, const lc_array *a, const lc_array *b, lc_shape shape,
                           lc_dtype dtype) {
  bool is_left = vectors_in(a, 2) < vectors_in(b, 1);
  int along = shape.ndim - 1 - is_left, count = (int)shape.dim[along];
  lc_array narrow = {.shape = shape}, parts[FEW_VECTORS] = {0};
  narrow.shape.dim[along] = 1;
  lc_array vectors = {0};
  bool ok = line_by_line(&vectors, is_left ? a : b, is_left);
  for (int i = 0; ok && i < count; i++) {
    lc_array one = vectors, sums = narrow;
    int axis = one.shape.ndim - 1 - is_left;
    /* A batch of vectors keeps its axis. */
    if (one.shape.ndim > 2) lc_narrow(&one, axis, i, 1, 1);
    else lc_select(&one, axis, i), lc_select(&sums, along, 0);
    ok = lc_array_new(&parts[i], lc_device_of(a), dtype, sums.shape) &&
         sum_terms(&parts[i], true, is_left ? &one : a, is_left ? b : &one);
    lc_set_row_major(&parts[i], narrow.shape);
  }
  ok = ok && lc_concat(out, parts, count, along, shape, dtype);
  for (int i = 0; i < count; i++) lc_array_close(&parts[i]);
  lc_array_close(&vectors);
  return ok;
}

static bool sum_by_slices(lc_array *out, const lc_array *a, const lc_array *b, lc_shape shape,
                          lc_dtype dtype) {
  lc_array left = *a, right = *b;
  left.per_row_of = right.per_row_of = 0;
  line_up(&left, &right, shape.ndim + 1, shape.ndim);
  return lc_multiply_by_slices(out, &shape, dtype, &left, &right);
}

static bool multiply(lc_array *out, bool is_new, const lc_array *a, const lc_array *b) {
  lc_shape shape = out->shape;
  lc_dtype dtype = out->dtype;
  method by = method_for(a, b, &shape, dtype);
  if (by == BY_ONE_FOLD) return sum_terms(out, is_new, a, b);
  if (is_new || by == BY_VECTORS) lc_array_close(out);
  return (by == BY_SLICES ? sum_by_slices : sum_by_vectors)(out, a, b, shape, dtype);
}

/* Terms are deferred even where their factors are exposed, and so must not be left pending. */
bool lc_dot_products(lc_array *out, bool is_new, const lc_array *a, const lc_array *b) {
  bool is_exposed = lc_is_exposed(a->buffer) || lc_is_exposed(b->buffer);
  return multiply(out, is_new, a, b) && (!is_exposed || lc_prepare_read(out->buffer));
}
