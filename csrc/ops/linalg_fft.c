/* The routines of LAPACK, FFTW and their kin on a GPU, from which Lua composes cuda.linalg and
   cuda.fft. */
#include "array/operand.h"
#include "device/library_plans.h"
#include "device/queue.h"
#include "ops/elementwise.h"
#include "ops/routines.h"

/* The arrays are an lc_problem's: copies that are contiguous, have the same leading dimensions, and
   are overwritten. The status has those dimensions. */
bool lc_primitive_decompose(lc_array *status, const lc_argument *arg) {
  enum { MOST_PARTS = 4 };
  const lc_array *a = arg[2].array;
  int count = 1;
  while (count < MOST_PARTS && arg[2 + count].array) count++;
  lc_shape batch = a->shape;
  batch.ndim -= 2;
  if (!lc_array_new(status, lc_device_of(a), LC_INT32, batch)) return false;
  if (lc_size(&a->shape) == 0) return lc_assign(status, lc_of_value(lc_integer(0)));
  lc_operand operands[1 + MOST_PARTS];
  lc_command command = {LC_DECOMPOSE,
                        1 + count,
                        operands,
                        {3, {lc_size(&batch), batch.dim[batch.ndim + 1], batch.dim[batch.ndim]}},
                        .as.decomposition = (lc_decomposition)arg[1].integer};
  for (int i = 0; i <= count; i++) {
    const lc_array *part = i == 0 ? status : arg[1 + i].array;
    operands[i] = lc_as_target(part);
    operands[i].stride[0] = lc_size(&part->shape) / lc_size(&batch);
  }
  return lc_enqueue(lc_device_of(a), &command);
}

/* Over the last `rank` dimensions. The way back to `length` real values overwrites the input. */
bool lc_primitive_fourier(lc_array *out, const lc_argument *arg) {
  const lc_array *in = arg[1].array;
  lc_direction direction = (lc_direction)arg[2].integer;
  int rank = (int)arg[3].integer;
  int64_t length = arg[4].integer;
  lc_device *device = lc_device_of(in);
  lc_shape shape = in->shape;
  int first = shape.ndim - rank;
  lc_routine routine = {LC_FOURIER, in->dtype};
  lc_transform *transform = &routine.transform;
  *transform = (lc_transform){direction, lc_part_dtype(in->dtype), rank,
                              lc_split(&shape, first, first).dim[0]};
  memcpy(transform->lengths, &shape.dim[first], (size_t)rank * sizeof(int64_t));
  transform->lengths[rank - 1] = length;
  shape.dim[shape.ndim - 1] = direction == LC_FROM_REAL ? length / 2 + 1 : length;
  lc_dtype dtype = direction == LC_TO_REAL ? transform->part : lc_promote(in->dtype, LC_COMPLEX64);
  if (!lc_array_new(out, device, dtype, shape)) return false;
  if (transform->batch == 0) return true;

  lc_array source = {0};
  bool ok = lc_aligned(&source, in);
  lc_operand operands[] = {lc_as_target(out), lc_as_source(&source)};
  operands[1].written = direction == LC_TO_REAL;
  lc_command command = {LC_TRANSFORM, 2, operands, {2, {lc_size(&shape), lc_size(&in->shape)}}};
  ok = ok && lc_use_plan(device, &routine, &command) && lc_enqueue(device, &command);
  lc_array_close(&source);
  return ok;
}
