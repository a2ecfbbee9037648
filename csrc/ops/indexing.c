#include "ops/indexing.h"

#include <string.h>

#include "array/operand.h"
#include "array/view.h"
#include "device/error_site.h"
#include "device/queue.h"
#include "ops/elementwise.h"
#include "ops/output.h"

bool lc_check_integers(const lc_array *array, int argument) {
  return lc_kind_of(array->dtype) == LC_KIND_INTEGER ||
         lc_fail_argument(lc_errors(array), argument, "integers expected, got %s%s",
                          lc_dtype_name(array->dtype),
                          array->dtype == LC_BOOL ? "; nonzero gives a mask's indices" : "");
}

/* The shape of what `indices` pick: theirs, then the array's after its first dimension. */
static bool picked_shape(lc_shape *shape, const lc_array *array, const lc_array *indices) {
  lc_error *error = lc_errors(array);
  if (!lc_check_device(indices, 2, lc_device_of(array)) || !lc_check_integers(indices, 2))
    return false;
  if (array->shape.ndim == 0)
    return lc_fail_argument(error, 1, "an array of shape {} has no axis to index");
  if (lc_outward_ndim(indices) + array->shape.ndim - 1 > LC_MAX_DIMS)
    return lc_fail_argument(error, 2, "the result would have more than %d dimensions", LC_MAX_DIMS);
  *shape = indices->shape;
  for (int d = 1; d < array->shape.ndim; d++) shape->dim[shape->ndim++] = array->shape.dim[d];
  return lc_check_size(error, shape, array->dtype);
}

static bool pick(lc_command_kind kind, const lc_array *table, const lc_array *picked,
                 const lc_array *indices, lc_merge merge) {
  lc_device *device = lc_device_of(table);
  int64_t count = lc_size(&indices->shape);
  if (count == 0) return true;
  lc_array entry = *table;
  lc_select(&entry, 0, 0);
  lc_array moved = entry;
  lc_set_row_major(&moved, entry.shape);
  lc_operand both[] = {lc_as_target(&moved), lc_as_source(&entry)};
  lc_command layout = {.count = 2, .operands = both, .shape = entry.shape};
  if (lc_size(&entry.shape) > 0) lc_simplify(&layout);
  else layout.shape = lc_vector(0);

  bool takes = kind == LC_TAKE;
  lc_operand operands[] = {lc_as_target(takes ? picked : table),
                           lc_as_source(takes ? table : picked), lc_as_source(indices)};
  memcpy(operands[takes].stride, both[1].stride, sizeof both[1].stride);
  lc_command command = {kind, 3, operands, .shape = layout.shape,
                        .as.pick = {count, table->stride[0], merge,
                                    !takes && picked->shape.ndim == 0,
                                    lc_index_check_for(device, table->shape.dim[0])}};
  return lc_enqueue(device, &command);
}

bool lc_take(lc_array *out, const lc_array *array, const lc_array *indices) {
  lc_result result = {.dtype = array->dtype, .rows = indices->rows, .inputs = {array, indices}};
  lc_array target = {0}, flat = {0};
  if (!picked_shape(&result.shape, array, indices)) return false;
  if (!out->buffer && lc_size(&result.shape) > 0 && !lc_is_complex(array->dtype))
    return lc_perform_gather(out, &result.shape, array, indices);
  /* As in put, an index that is out of range leaves its place in `out` as it was. */
  bool ok =
      lc_open_target(&target, &result, out, 3) &&
      (out->buffer ||
       lc_assign(&target, lc_of_value(lc_cast_value(lc_integer(0), lc_lua_dtype(target.dtype))))) &&
      lc_contiguous(&flat, indices, indices->dtype) &&
      pick(LC_TAKE, array, &target, &flat, LC_REPLACE) && lc_deliver(out, &target);
  LC_CLOSE_ALL(&target, &flat);
  return ok;
}

bool lc_takes_items(const lc_argument *arg) { return !arg[4].given; }

/* The variant says what an index that is out of range stands for. */
bool lc_primitive_take(lc_array *out, const lc_argument *arg) {
  lc_device_of(arg[1].array)->context->callers.cause = (int)arg->integer;
  return lc_take(out, arg[1].array, arg[2].array);
}

/* One contiguous value for each picked element, or a Lua value once, out of reach of the writes to
   `array`. */
static bool spread(lc_array *out, lc_input values, const lc_array *array, lc_shape shape,
                   lc_rows *rows) {
  const lc_array *given = values.array;
  if (given && given->dtype == array->dtype && given->rows == rows &&
      (lc_same_shape(&given->shape, &shape) ||
       (!rows && lc_size(&given->shape) == lc_size(&shape) &&
        lc_broadcasts_to(&given->shape, &shape) && given->shape.ndim > 0)) &&
      lc_device_of(given) == lc_device_of(array) && !lc_may_overlap(given, array))
    return lc_contiguous(out, given, given->dtype);
  if (!lc_array_new(out, lc_device_of(array), array->dtype, given ? shape : (lc_shape){0}))
    return false;
  out->rows = given ? lc_rows_retain(rows) : NULL;
  return lc_assign(out, values) || lc_at_argument(lc_errors(array), 3);
}

static lc_merge merge_of(const lc_argument *mode) {
  return mode->given ? (lc_merge)(LC_ADD_TO + mode->integer) : LC_REPLACE;
}

bool lc_puts_natively(const lc_argument *arg) {
  lc_dtype dtype = arg[1].array->dtype;
  lc_merge merge = merge_of(&arg[4]);
  return !arg[5].given && (merge == LC_REPLACE ||
                           !(lc_is_complex(dtype) || (lc_is_half(dtype) && merge == LC_ADD_TO)));
}

/* The values are then computed as they are added. A small table is better summed on the chip. */
static bool is_worth_a_scatter(const lc_array *table, const lc_array *indices,
                               const lc_array *values, const lc_shape *shape) {
  enum { LARGE = 1 << 15 };
  return values && values->dtype == table->dtype && values->rows == indices->rows &&
         (table->dtype == LC_FLOAT32 || table->dtype == LC_FLOAT64) &&
         (indices->dtype == LC_INT32 || indices->dtype == LC_INT64) &&
         lc_same_shape(&values->shape, shape) && lc_size(shape) >= LARGE &&
         lc_size(&table->shape) >= LARGE && lc_device_of(values) == lc_device_of(table) &&
         values->buffer != table->buffer && !lc_may_overlap(values, table) &&
         !lc_may_overlap(indices, table);
}

bool lc_primitive_put(lc_array *array, const lc_argument *arg) {
  const lc_array *indices = arg[2].array;
  lc_input values = lc_input_of(&arg[3]);
  lc_merge merge = merge_of(&arg[4]);
  if (merge == LC_ADD_TO && array->dtype == LC_BOOL)
    return lc_fail_argument(lc_errors(array), 1, "cannot add to bool");
  if (!values.array && (merge == LC_KEEP_LEAST || merge == LC_KEEP_GREATEST) &&
      !lc_check_unambiguous(lc_errors(array), 3, values.value, array->dtype))
    return false;
  lc_shape shape = {0};
  lc_array source = {0}, flat = {0};
  if (!lc_check_writable(array, 1, array->dtype) || !picked_shape(&shape, array, indices))
    return false;
  if (merge == LC_ADD_TO && is_worth_a_scatter(array, indices, values.array, &shape))
    return lc_perform_scatter(array, indices, values.array);
  bool ok = spread(&source, values, array, shape, indices->rows) &&
            (lc_may_overlap(indices, array) ? lc_astype : lc_contiguous)(&flat, indices,
                                                                         indices->dtype) &&
            pick(LC_PUT, array, &source, &flat, merge);
  LC_CLOSE_ALL(&source, &flat);
  return ok;
}
