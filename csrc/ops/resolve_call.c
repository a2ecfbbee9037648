#include "ops/resolve_call.h"

#include <inttypes.h>

#include "array/promote.h"
#include "array/reduction.h"
#include "fusion/calls/defer.h"

bool lc_check_device(const lc_array *array, int argument, const lc_device *device) {
  return lc_device_of(array) == device ||
         lc_fail_argument(lc_errors(array), argument,
                          "operands are on different devices, %s and %s; move one with 'to'",
                          device->name, lc_device_of(array)->name);
}

bool lc_check_writable(const lc_array *out, int argument, lc_dtype result) {
  if (out->readonly) return lc_fail_argument(lc_errors(out), argument, "array is read-only");
  return lc_may_store(result, out->dtype) ||
         lc_fail_argument(lc_errors(out), argument, "cannot store %s in %s; %s",
                          lc_dtype_name(result), lc_dtype_name(out->dtype),
                          lc_is_complex(result) ? LC_NOT_REAL : "convert with astype");
}

bool lc_check_rows(const lc_array *jagged, int argument, const lc_rows *rows) {
  if (jagged->rows == rows) return true;
  lc_value differ = {LC_BOOL, {.b = true}};
  if (jagged->rows->index.rows == rows->index.rows &&
      jagged->rows->index.size == rows->index.size) {
    lc_array ours = lc_offsets(jagged->rows), theirs = lc_offsets(rows), unequal = {0};
    lc_call compare = {{LC_NE, LC_INT64},    LC_BOOL,   2, {lc_of(&ours), lc_of(&theirs)},
                       lc_device_of(jagged), ours.shape};
    bool ok = lc_perform(&compare, &unequal) &&
              lc_fold_to_value(lc_fold_for(LC_ANY, LC_BOOL), &unequal, &differ);
    lc_array_close(&unequal);
    if (!ok) return false;
  }
  return !differ.as.b ||
         lc_fail_argument(lc_errors(jagged), argument, "operands have different row lengths");
}

static bool fit_to_rows(const lc_call *call, lc_input *input, int argument) {
  const lc_shape *shape = &input->array->shape;
  int64_t rows = call->rows->index.rows;
  if (input->array->rows || (shape->ndim <= 2 && lc_size(shape) == 1)) return true;
  input->by_row =
      shape->dim[0] == rows && (shape->ndim == 1 || (shape->ndim == 2 && shape->dim[1] == 1));
  return input->by_row ||
         lc_fail_argument(lc_errors(input->array), argument,
                          "one value for each of %" PRId64 " rows expected, got shape %s", rows,
                          lc_shape_text(shape).text);
}

static bool fit_to_shape(lc_call *call, const lc_array *array, int argument) {
  if (call->shape.ndim == 0) call->shape = array->shape;
  return lc_same_shape(&call->shape, &array->shape) || lc_broadcast(&call->shape, &array->shape) ||
         lc_fail_argument(lc_errors(array), argument, "shapes %s and %s do not broadcast",
                          lc_shape_text(&call->shape).text, lc_shape_text(&array->shape).text);
}

static bool fit_to_out(lc_call *call, const lc_array *out, int argument) {
  if (!lc_check_device(out, argument, call->device) ||
      !lc_check_writable(out, argument, call->result))
    return false;
  if (call->rows && !out->rows)
    return lc_fail_argument(lc_errors(out), argument,
                            "a jagged result needs a jagged array to go in");
  if (call->rows && !lc_check_rows(out, argument, call->rows)) return false;
  if ((call->rows && call->shape.ndim != out->shape.ndim) ||
      !lc_broadcasts_to(&call->shape, &out->shape))
    return lc_fail_argument(lc_errors(out), argument, "shape %s does not broadcast to %s",
                            lc_shape_text(&call->shape).text, lc_shape_text(&out->shape).text);
  call->shape = out->shape;
  return true;
}

/* The inputs are the arguments from `first` on. */
static bool place(lc_call *call, int first, const lc_array *out, int out_argument) {
  const lc_array *model = out->buffer ? out : NULL, *jagged = model && out->rows ? out : NULL;
  bool are_alike = !model;
  for (int i = call->arity - 1; i >= 0; i--) {
    const lc_array *array = call->in[i].array;
    if (!array) continue;
    are_alike &= !model || (lc_device_of(array) == lc_device_of(model) &&
                            lc_same_shape(&array->shape, &model->shape));
    if ((model = array)->rows) jagged = array;
  }
  // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a call has some array.
  call->device = model->buffer->device;
  call->rows = jagged ? jagged->rows : NULL;
  if (are_alike && !jagged) return call->shape = model->shape, true;
  call->shape = jagged ? jagged->shape : (lc_shape){0};
  for (int i = 0; i < call->arity; i++) {
    const lc_array *array = call->in[i].array;
    if (!array) continue;
    if (!lc_check_device(array, first + i, call->device)) return false;
    bool is_flat = call->rows && call->shape.ndim == 1;
    if ((call->rows && array->rows && !lc_check_rows(array, first + i, call->rows)) ||
        !(is_flat ? fit_to_rows(call, &call->in[i], first + i)
                  : fit_to_shape(call, array, first + i)))
      return false;
  }
  return !out->buffer || fit_to_out(call, out, out_argument);
}

bool lc_resolve(lc_context *context, lc_call *call, lc_op op, const lc_input *inputs,
                const lc_array *out) {
  return lc_resolve_dtypes(&context->error, call, op, inputs,
                           out->buffer ? out->dtype : LC_ANY_DTYPE) &&
         place(call, 1, out, call->arity + 1);
}

bool lc_resolve_assignment(lc_call *call, const lc_array *out, lc_input source) {
  if (!lc_check_writable(out, 1, out->dtype)) return false;
  if (!source.array) {
    if (!lc_check_fit(lc_errors(out), 2, source.value, out->dtype)) return false;
    source.value = lc_cast_value(source.value, lc_part_dtype(out->dtype));
  } else if (!lc_check_writable(out, 2, source.array->dtype)) {
    return false;
  }
  *call = (lc_call){{LC_COPY, out->dtype, false}, out->dtype, 1, .in = {source}};
  return place(call, 2, out, 2);
}
