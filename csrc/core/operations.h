/* The operations on whole arrays. Failures blame arguments by their place in the Lua call. */
#ifndef LC_OPERATIONS_H
#define LC_OPERATIONS_H

#include "core/elementwise.h"

/* target.c: for kernels that need a contiguous result of their own dtype, apart from the inputs. */
typedef struct {
  lc_dtype dtype;
  lc_shape shape;
  lc_rows *rows;
  const lc_array *inputs[2];
} lc_result;
/* `target` becomes a share of `out` where that will do, and otherwise a new array. */
bool lc_open_target(lc_array *target, const lc_result *result, const lc_array *out, int argument);
bool lc_deliver(lc_array *out, lc_array *target);

/* reduce.c */
#define LC_REDUCTIONS(X) \
  X(LC_SUM, "sum") \
  X(LC_PROD, "prod") \
  X(LC_MEAN, "mean") \
  X(LC_MIN, "min") \
  X(LC_MAX, "max") \
  X(LC_ARGMIN, "argmin") \
  X(LC_ARGMAX, "argmax") \
  X(LC_ANY, "any") \
  X(LC_ALL, "all")
typedef enum { LC_REDUCTIONS(LC_ENUMERATOR) } lc_reduction;

typedef struct {
  bool given;
  int64_t number; /* from 1 or -1 */
} lc_axis;

lc_fold lc_fold_for(lc_reduction reduction, lc_dtype dtype);
bool lc_reduce(lc_array *out, lc_reduction reduction, const lc_array *array, lc_axis axis,
               bool keep);
bool lc_reduce_to_value(lc_reduction reduction, const lc_array *array, lc_value *value);

/* allclose.c */
bool lc_allclose(lc_context *context, lc_input a, lc_input b, double rtol, double atol,
                 bool *close);

/* along.c */
bool lc_cumsum(lc_array *out, const lc_array *array, lc_axis axis);
bool lc_sort(lc_array *out, const lc_array *array, lc_axis axis, bool descending, bool indices);

/* indexing.c */
bool lc_take(lc_array *out, const lc_array *array, const lc_array *indices);
bool lc_put(const lc_array *array, const lc_array *indices, lc_input values, bool add);
/* `count` is how many are true, or -1 to wait and find out. */
bool lc_nonzero(lc_array *out, const lc_array *mask, int64_t count, int64_t origin);
bool lc_check_integers(const lc_array *array, int argument);

/* concat.c */
bool lc_concat(lc_array *out, const lc_array *parts, int64_t count, int64_t axis);

/* generate.c */
bool lc_full(lc_array *out, lc_device *device, lc_shape shape, lc_value value, lc_dtype dtype);
bool lc_fill_steps(const lc_array *out, int64_t first, int64_t step);
bool lc_arange(lc_array *out, lc_device *device, int64_t first, int64_t last, int64_t step,
               lc_dtype dtype);
bool lc_linspace(lc_array *out, lc_device *device, double first, double last, int64_t count,
                 lc_dtype dtype);
bool lc_random(lc_array *out, lc_device *device, lc_shape shape, lc_dtype dtype, bool normal);

/* matmul.c */
bool lc_matmul(lc_array *out, const lc_array *a, const lc_array *b);

/* jagged.c */
/* Makes 1-D `values` jagged, taking over sound offsets. `filled` is how many rows are not empty,
   or -1 to wait and find out. */
bool lc_attach_rows(lc_array *values, const lc_array *offsets, int64_t filled);
/* The same from sound lengths. Waits. */
bool lc_attach_lengths(lc_array *values, const lc_array *lengths);
/* These two borrow: they take no reference. */
lc_array lc_offsets(const lc_rows *rows);
lc_array lc_values(const lc_array *jagged);
bool lc_row(lc_array *view, const lc_array *jagged, int64_t row);
bool lc_lengths(lc_array *out, const lc_array *jagged);
bool lc_unflatten(lc_array *out, const lc_array *values, const lc_array *lengths);
bool lc_group(lc_array *out, const lc_array *values, const lc_array *keys, int64_t rows);
/* A `width` of -1 is that of the longest row. */
bool lc_pad(lc_array *out, const lc_array *jagged, lc_value value, int64_t width);
/* A copy, dense or jagged, on any device. */
bool lc_copy_to(lc_array *out, const lc_array *array, lc_device *device);

#endif
