#include "ops/generate.h"

#include "array/operand.h"
#include "device/queue.h"
#include "ops/elementwise.h"
#include "program/graph.h"

bool lc_full(lc_array *out, lc_device *device, lc_shape shape, lc_value value, lc_dtype dtype) {
  return lc_check_fit(lc_error_of(device), 2, value, dtype) &&
         lc_array_new(out, device, dtype, shape) && lc_assign(out, lc_of_value(value));
}

static bool fill_range(const lc_array *out, lc_range range) {
  lc_operand operand = lc_as_target(out);
  lc_command command = {LC_RANGE, 1, &operand, .shape = lc_vector(lc_size(&out->shape)),
                        .as.range = range};
  return command.shape.dim[0] == 0 || lc_enqueue(lc_device_of(out), &command);
}

bool lc_fill_steps(const lc_array *out, int64_t first, int64_t step) {
  return fill_range(out, (lc_range){.first.i = first, .step.i = step});
}

bool lc_arange(lc_array *out, lc_device *device, int64_t first, int64_t last, int64_t step,
               lc_dtype dtype) {
  lc_error *error = lc_error_of(device);
  if (step == 0) return lc_fail_argument(error, 3, "step is zero");
  if (dtype == LC_BOOL) return lc_fail_argument(error, 4, "numeric dtype expected, got bool");
  if (step > 0 ? first > last : first < last) return lc_array_new(out, device, dtype, lc_vector(0));
  uint64_t steps = step > 0 ? (LC_U(last) - LC_U(first)) / LC_U(step)
                            : (LC_U(first) - LC_U(last)) / (0 - LC_U(step));
  if (steps >= INT64_MAX) return lc_fail_argument(error, 2, "range is too large");
  return lc_check_fit(error, 1, lc_integer(first), dtype) &&
         lc_check_fit(error, 2, lc_integer((int64_t)(LC_U(first) + steps * LC_U(step))), dtype) &&
         lc_array_new(out, device, dtype, lc_vector((int64_t)steps + 1)) &&
         lc_fill_steps(out, first, step);
}

bool lc_linspace(lc_array *out, lc_device *device, double first, double last, int64_t count,
                 lc_dtype dtype) {
  lc_range range = {true,
                    {.f = first},
                    {.f = count > 1 ? (last - first) / (double)(count - 1) : 0},
                    {.f = count > 1 ? last : first}};
  if (lc_is_float(dtype))
    return lc_array_new(out, device, dtype, lc_vector(count)) && fill_range(out, range);
  /* For integers NumPy rounds down. */
  lc_error *error = lc_error_of(device);
  lc_array reals = {0};
  bool ok = lc_check_fit(error, 1, lc_real(floor(first)), dtype) &&
            lc_check_fit(error, 2, lc_real(floor(last)), dtype) &&
            lc_linspace(&reals, device, first, last, count, LC_FLOAT64) &&
            lc_apply(&reals, LC_FLOOR, lc_of(&reals), (lc_input){0}) &&
            lc_astype(out, &reals, dtype);
  lc_array_close(&reals);
  return ok;
}

bool lc_random(lc_array *out, lc_device *device, lc_shape shape, lc_dtype dtype, bool normal) {
  lc_context *context = device->context;
  if (!lc_is_float(dtype))
    return lc_fail_argument(&context->error, 2, "float dtype expected, got %s",
                            lc_dtype_name(dtype));
  if (!lc_array_new(out, device, dtype, shape)) return false;
  if (lc_size(&shape) == 0) return true;
  lc_operand operands[2] = {lc_as_target(out)};
  lc_command command = {LC_RANDOM, 1, operands, .shape = lc_vector(lc_size(&shape)),
                        .as.random.normal = normal};
  if (context->recording) {
    const lc_array *state = lc_graph_draw(context->recording, device, &command.as.random.draw);
    if (!state) return false;
    operands[command.count++] = lc_as_source(state);
  } else {
    command.as.random.seed = context->seed;
    command.as.random.draw = context->draw++;
  }
  return lc_enqueue(device, &command);
}
