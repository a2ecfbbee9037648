#include "ops/numerics.h"

#include "array/operand.h"
#include "device/plans.h"
#include "device/queue.h"
#include "ops/elementwise.h"

bool lc_decompose(lc_array *status, lc_decomposition decomposition, const lc_array *const *parts,
                  int count) {
  const lc_array *a = parts[0];
  lc_shape batch = a->shape;
  batch.ndim -= 2;
  if (!lc_array_new(status, lc_device_of(a), LC_INT32, batch)) return false;
  if (lc_size(&a->shape) == 0) return lc_assign(status, lc_of_value(lc_integer(0)));
  lc_operand operands[1 + LC_MOST_PARTS];
  lc_command command = {LC_DECOMPOSE,
                        1 + count,
                        operands,
                        {3, {lc_size(&batch), batch.dim[batch.ndim + 1], batch.dim[batch.ndim]}},
                        .as.decomposition = decomposition};
  for (int i = 0; i <= count; i++) {
    const lc_array *part = i == 0 ? status : parts[i - 1];
    operands[i] = lc_as_target(part);
    operands[i].stride[0] = lc_size(&part->shape) / lc_size(&batch);
  }
  return lc_enqueue(lc_device_of(a), &command);
}

/* A plan counts on the alignment that new arrays have. */
static bool aligned(lc_array *out, const lc_array *in) {
  return (in->offset % 16 == 0 ? lc_contiguous : lc_astype)(out, in, in->dtype);
}

bool lc_fourier(lc_array *out, const lc_array *in, lc_direction direction, int rank,
                int64_t length) {
  lc_device *device = lc_device_of(in);
  lc_shape shape = in->shape;
  int first = shape.ndim - rank;
  lc_transform transform = {direction, lc_part_dtype(in->dtype), rank,
                            lc_split(&shape, first, first).dim[0]};
  memcpy(transform.lengths, &shape.dim[first], (size_t)rank * sizeof(int64_t));
  transform.lengths[rank - 1] = length;
  shape.dim[shape.ndim - 1] = direction == LC_FROM_REAL ? length / 2 + 1 : length;
  lc_dtype dtype = direction == LC_TO_REAL ? transform.part : lc_promote(in->dtype, LC_COMPLEX64);
  if (!lc_array_new(out, device, dtype, shape)) return false;
  if (transform.batch == 0) return true;

  lc_array source = {0};
  bool ok = aligned(&source, in);
  lc_operand operands[] = {lc_as_target(out), lc_as_source(&source)};
  operands[1].written = direction == LC_TO_REAL;
  lc_command command = {LC_TRANSFORM, 2, operands, {2, {lc_size(&shape), lc_size(&in->shape)}}};
  ok = ok && lc_use_plan(device, &transform, &command) && lc_enqueue(device, &command);
  lc_array_close(&source);
  return ok;
}

static void to_three(int64_t *three, const lc_shape *given, int64_t filling) {
  for (int d = 0, own = given->ndim - 3; d < 3; d++, own++)
    three[d] = own < 0 ? filling : given->dim[own];
}

bool lc_correlate(lc_array *out, const lc_array *in, const lc_array *taps, const lc_shape *shape,
                  const lc_shape *start, const lc_array *wanted) {
  lc_array values = {0}, weights = {0}, mask = {0};
  bool ok = lc_array_new(out, lc_device_of(in), in->dtype, *shape) &&
            lc_contiguous(&values, in, in->dtype) && lc_contiguous(&weights, taps, in->dtype) &&
            (!wanted || lc_contiguous(&mask, wanted, LC_BOOL));
  lc_operand operands[] = {lc_as_target(out), lc_as_source(&values), lc_as_source(&weights),
                           lc_as_source(&mask)};
  lc_command command = {LC_CORRELATE, wanted ? 4 : 3, operands, {3}};
  to_three(command.shape.dim, shape, 1);
  to_three(command.as.correlation.in, &in->shape, 1);
  to_three(command.as.correlation.taps, &taps->shape, 1);
  to_three(command.as.correlation.start, start, 0);
  ok = ok && lc_enqueue(lc_device_of(in), &command);
  LC_CLOSE_ALL(&values, &weights, &mask);
  return ok;
}
