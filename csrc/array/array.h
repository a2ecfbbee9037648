/* Arrays, dense and jagged.

   A function that makes an array fills in a closed one: all zeros, or as lc_array_init and
   lc_array_close leave it. Its caller closes it afterwards, even if the function failed. */
#ifndef LC_ARRAY_H
#define LC_ARRAY_H

#include "array/rows.h"
#include "array/shape.h"

/* A jagged array is the array of its values, with `rows` that divide the first dimension. */
typedef struct {
  lc_buffer *buffer; /* null once closed */
  lc_rows *rows;
  uint64_t per_row_of; /* the id of the rows that it was made to have a value for, or 0 */
  int64_t offset;      /* in bytes */
  lc_dtype dtype;
  bool owner, owns_rows, readonly;
  lc_shape shape;
  int64_t stride[LC_MAX_DIMS]; /* in elements */
} lc_array;

static inline void lc_array_init(lc_array *array) {
  array->buffer = NULL;
  array->rows = NULL;
  array->per_row_of = 0;
}
static inline lc_device *lc_device_of(const lc_array *array) { return array->buffer->device; }
static inline lc_error *lc_errors(const lc_array *array) {
  return lc_error_of(lc_device_of(array));
}
static inline bool lc_is_live(const lc_array *array) {
  return array->buffer && !array->buffer->freed;
}
static inline int64_t lc_nbytes(const lc_array *array) {
  return lc_size(&array->shape) * lc_width(array->dtype);
}

static inline int lc_outward_ndim(const lc_array *array) {
  return array->shape.ndim + (array->rows != NULL);
}
static inline bool lc_has_inner(const lc_array *array) {
  return array && array->rows && array->shape.ndim > 1;
}
/* The shape as scripts see it: for a jagged array, its rows, -1, and the inner dimensions. */
lc_shape lc_outward_shape(const lc_array *array);
/* Like lc_check_axis, as a dimension of the values: for a jagged array, 0 is within the rows. */
bool lc_check_own_axis(const lc_array *array, int argument, int64_t axis, int *index);

bool lc_array_new(lc_array *array, lc_device *device, lc_dtype dtype, lc_shape shape);
bool lc_array_new_in(lc_array *array, lc_device *device, lc_space space, lc_dtype dtype,
                     lc_shape shape);
/* Has a buffer, but no memory yet. */
bool lc_array_declare(lc_array *array, lc_device *device, lc_space space, lc_dtype dtype,
                      lc_shape shape);
/* Same device, shape and rows. */
bool lc_array_like(lc_array *array, const lc_array *model, lc_dtype dtype);
/* A second reference to the same elements, which does not own them. */
void lc_array_share(lc_array *view, const lc_array *array);
void lc_array_move(lc_array *to, lc_array *from);
/* Lets go of the memory, which lives on if something else refers to it. */
void lc_array_close(lc_array *array);
void lc_array_close_all(lc_array *const *until_null);
#define LC_CLOSE_ALL(...) lc_array_close_all((lc_array *const[]){__VA_ARGS__, NULL})
/* Closes the array and, if it owns its memory, invalidates its views. */
void lc_array_free(lc_array *array);

/* These borrow: they take no reference. Part 1 is the imaginary; a real array is its own parts. */
lc_array lc_part(const lc_array *array, int which);
lc_array lc_offsets(const lc_rows *rows);
lc_array lc_values(const lc_array *jagged);

void lc_set_row_major(lc_array *array, lc_shape shape);
bool lc_is_contiguous(const lc_array *array);
/* The bytes from the lowest element to the end of the highest. */
typedef struct {
  int64_t from, to;
} lc_span;
lc_span lc_span_of(const lc_array *array);
/* Whether writing one could change the other. */
bool lc_may_overlap(const lc_array *a, const lc_array *b);
bool lc_same_elements(const lc_array *a, const lc_array *b);

#endif
