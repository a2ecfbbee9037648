#include "ops/dot_products.h"

#include "array/reduction.h"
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

/* A factor along the terms' dimensions. Its own that is not summed is the result's `own`. */
static lc_array spread(const lc_array *factor, bool is_left, int batch, int own, int summed,
                       const lc_shape *terms) {
  lc_array view = *factor;
  bool is_vector = factor->shape.ndim == 1;
  view.shape.ndim = terms->ndim;
  for (int d = 0; d < terms->ndim; d++) {
    int in_result = d - (d > summed), place = d == summed         ? 2 - (is_left || is_vector)
                                              : in_result < batch ? 2 + batch - in_result
                                              : in_result == own && !is_vector ? 1 + is_left
                                                                               : LC_MAX_DIMS + 1;
    bool has_it = place <= factor->shape.ndim;
    view.shape.dim[d] = has_it ? from_end(factor->shape.dim, factor, place) : 1;
    view.stride[d] = has_it ? from_end(factor->stride, factor, place) : 0;
  }
  return view;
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
  int ndim = out->shape.ndim, summed = ndim - dimensions_after(a, b),
      batch = ndim - (a->shape.ndim > 1) - (b->shape.ndim > 1);
  lc_call call = {{LC_MUL, dtype}, dtype, 2, .device = device, out->shape, .is_terms = true};
  for (int d = call.shape.ndim++; d > summed; d--) call.shape.dim[d] = call.shape.dim[d - 1];
  call.shape.dim[summed] = from_end(a->shape.dim, a, 1);
  lc_array left = spread(a, true, batch, batch, summed, &call.shape),
           right = spread(b, false, batch, ndim - 1, summed, &call.shape), terms;
  call.in[0] = lc_of(&left);
  call.in[1] = lc_of(&right);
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
