#include "array/array.h"

#include <string.h>

void lc_set_row_major(lc_array *array, lc_shape shape) {
  array->shape = shape;
  memset(array->stride, 0, sizeof array->stride);
  int64_t stride = 1;
  for (int d = shape.ndim - 1; d >= 0; d--) {
    array->stride[d] = stride;
    stride *= lc_max(shape.dim[d], 1);
  }
}

lc_shape lc_outward_shape(const lc_array *array) {
  if (!array->rows) return array->shape;
  lc_shape shape = {array->shape.ndim + 1, {array->rows->index.rows, -1}};
  for (int d = 1; d < array->shape.ndim; d++) shape.dim[d + 1] = array->shape.dim[d];
  return shape;
}

bool lc_check_own_axis(const lc_array *array, int argument, int64_t axis, int *index) {
  lc_shape shape = lc_outward_shape(array);
  bool found = lc_check_axis(lc_errors(array), argument, &shape, axis, index);
  if (!array->rows || (found && --*index >= 0)) return found;
  return lc_fail_argument(lc_errors(array), argument, "this jagged array works along %s only",
                          lc_has_inner(array) ? "axis 2 and its inner axes" : "axis 2");
}

bool lc_array_declare(lc_array *array, lc_device *device, lc_space space, lc_dtype dtype,
                      lc_shape shape) {
  if (!lc_check_usable(device)) return false;
  int64_t size = 1, bytes = lc_width(dtype), nonzero = 1;
  memset(array->stride, 0, sizeof array->stride);
  for (int d = shape.ndim - 1; d >= 0; d--) {
    int64_t length = lc_max(shape.dim[d], 1);
    if (__builtin_mul_overflow(bytes, length, &bytes))
      return lc_check_size(lc_error_of(device), &shape, dtype);
    array->stride[d] = size;
    size *= length;
    nonzero &= shape.dim[d] > 0;
  }
  array->shape = shape;
  array->per_row_of = 0;
  array->offset = 0;
  array->dtype = dtype;
  array->owner = true;
  array->owns_rows = array->readonly = false;
  array->buffer = lc_buffer_new(device, space, (size_t)(bytes * nonzero));
  return array->buffer != NULL;
}

bool lc_array_new_in(lc_array *array, lc_device *device, lc_space space, lc_dtype dtype,
                     lc_shape shape) {
  return lc_array_declare(array, device, space, dtype, shape) && lc_buffer_allocate(array->buffer);
}

bool lc_array_new(lc_array *array, lc_device *device, lc_dtype dtype, lc_shape shape) {
  return lc_array_new_in(array, device, LC_DEVICE_MEMORY, dtype, shape);
}

bool lc_array_like(lc_array *array, const lc_array *model, lc_dtype dtype) {
  if (!lc_array_new(array, lc_device_of(model), dtype, model->shape)) return false;
  array->rows = lc_rows_retain(model->rows);
  return true;
}

void lc_array_share(lc_array *view, const lc_array *array) {
  *view = *array;
  view->owner = view->owns_rows = false;
  lc_buffer_retain(view->buffer);
  lc_rows_retain(view->rows);
}

void lc_array_move(lc_array *to, lc_array *from) {
  *to = *from;
  lc_array_init(from);
}

void lc_array_close(lc_array *array) {
  lc_buffer_drop(array->buffer);
  lc_rows_drop(array->rows);
  lc_array_init(array);
}

void lc_array_close_all(lc_array *const *until_null) {
  while (*until_null) lc_array_close(*until_null++);
}

void lc_array_free(lc_array *array) {
  if (array->buffer && array->owner && !array->buffer->snapshots) lc_buffer_free(array->buffer);
  /* Results that share the rows still need their offsets. */
  if (array->rows && array->owns_rows && array->rows->references - array->rows->deferred == 1)
    lc_buffer_free(array->rows->offsets);
  lc_array_close(array);
}

lc_array lc_part(const lc_array *array, int which) {
  lc_array part = *array;
  if (!lc_is_complex(array->dtype)) return part;
  part.dtype = lc_part_dtype(array->dtype);
  part.offset += (int64_t)which * lc_width(part.dtype);
  for (int d = 0; d < part.shape.ndim; d++) part.stride[d] *= 2;
  return part;
}

lc_array lc_offsets(const lc_rows *rows) {
  return (lc_array){.buffer = rows->offsets,
                    .per_row_of = rows->id,
                    .dtype = LC_INT64,
                    .readonly = true,
                    .shape = lc_vector(rows->index.rows + 1),
                    .stride = {1}};
}

lc_array lc_values(const lc_array *jagged) {
  lc_array values = *jagged;
  values.rows = NULL;
  return values;
}

bool lc_is_contiguous(const lc_array *array) {
  int64_t expected = 1;
  for (int d = array->shape.ndim - 1; d >= 0; d--) {
    if (array->shape.dim[d] != 1 && array->stride[d] != expected)
      return lc_size(&array->shape) == 0;
    expected *= array->shape.dim[d];
  }
  return true;
}

lc_span lc_span_of(const lc_array *array) {
  int64_t width = lc_width(array->dtype);
  lc_span span = {array->offset, array->offset + width};
  for (int d = 0; d < array->shape.ndim; d++) {
    int64_t reach = (array->shape.dim[d] - 1) * array->stride[d] * width;
    if (reach < 0) span.from += reach;
    else span.to += reach;
  }
  return span;
}

static bool has_even_strides(const lc_array *array) {
  int64_t odd = 0;
  for (int d = 0; d < array->shape.ndim; d++) odd |= array->shape.dim[d] > 1 ? array->stride[d] : 0;
  return odd % 2 == 0;
}

/* As the parts of complex numbers are. `apart` is the bytes between their first elements. */
static bool are_interleaved(const lc_array *a, const lc_array *b, int64_t apart) {
  int64_t width = lc_width(a->dtype);
  return width == lc_width(b->dtype) && apart / width % 2 != 0 && has_even_strides(a) &&
         has_even_strides(b);
}

/* Memory from another program may have come in more than once. */
bool lc_may_overlap(const lc_array *a, const lc_array *b) {
  const lc_buffer *one = a->buffer, *other = b->buffer;
  bool may_be_aliases =
      one && other && one->block && other->block && (one->external || other->external);
  if ((one != other && !may_be_aliases) || lc_size(&a->shape) == 0 || lc_size(&b->shape) == 0)
    return false;
  int64_t shift =
      may_be_aliases ? (int64_t)((uintptr_t)one->block->data - (uintptr_t)other->block->data) : 0;
  lc_span first = lc_span_of(a), second = lc_span_of(b);
  return first.from + shift < second.to && second.from < first.to + shift &&
         !are_interleaved(a, b, a->offset + shift - b->offset);
}

bool lc_same_elements(const lc_array *a, const lc_array *b) {
  if (a->buffer != b->buffer || a->offset != b->offset || !lc_same_shape(&a->shape, &b->shape))
    return false;
  for (int d = 0; d < a->shape.ndim; d++)
    if (a->shape.dim[d] > 1 && a->stride[d] != b->stride[d]) return false;
  return lc_width(a->dtype) == lc_width(b->dtype);
}
