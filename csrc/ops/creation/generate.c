#include "ops/creation/generate.h"

#include "array/operand.h"
#include "device/queue.h"
#include "fusion/graph_recording.h"
#include "ops/elementwise.h"

bool lc_full(lc_array *out, lc_device *device, lc_shape shape, lc_value value, lc_dtype dtype) {
  lc_call call = {
      {LC_COPY, dtype}, dtype, 1, {lc_of_value(lc_cast_value(value, lc_part_dtype(dtype)))},
      device,           shape};
  return lc_check_fit(lc_error_of(device), 2, value, dtype) && lc_perform(&call, out);
}

/* Composing its index with others multiplies by the step, which must not overflow. */
static bool make_steps(lc_array *out, lc_device *device, int64_t first, int64_t step, int64_t count,
                       lc_dtype dtype) {
  if (fabs((double)first) + fabs((double)step) * (double)count > 0x1p50)
    return lc_array_new(out, device, dtype, lc_vector(count)) && lc_fill_steps(out, first, step);
  lc_call call = {{LC_COPY, dtype}, dtype,           1, {lc_of_value(lc_integer(0))},
                  device,           lc_vector(count)};
  return lc_perform_at(&call, &(lc_index){first, {step}}, out);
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
         make_steps(out, device, first, step, (int64_t)steps + 1, dtype);
}

static lc_range real_range(double first, double last, int64_t count) {
  lc_range range = {true, {.f = first}, .last.f = last, .start = first + last, .scale = 1};
  if (count < 3 || isinf(first) || isinf(last)) return range;
  range.scale = isinf(last - first) ? 2 : 1;
  range.start = first / range.scale;
  range.step.f = (last / range.scale - range.start) / (double)(count - 1);
  return range;
}

/* Rounds down, exactly. */
static lc_range integer_range(lc_value first, lc_value last, int64_t count, lc_dtype dtype) {
  lc_scalar from = lc_cast_value(first, dtype).as, to = lc_cast_value(last, dtype).as;
  bool falls = dtype == LC_UINT64 ? to.u < from.u : to.i < from.i;
  uint64_t gaps = (uint64_t)lc_max(count - 1, 1), span = falls ? from.u - to.u : to.u - from.u;
  uint64_t step = span / gaps, remainder = count > 1 ? span % gaps : 0;
  if (!falls) return (lc_range){.first = from, .step.u = step, .remainder = remainder};
  return (lc_range){.first = from,
                    .step.u = 0 - step - (remainder > 0),
                    .remainder = remainder > 0 ? gaps - remainder : 0};
}

static double as_real(lc_value value) { return lc_cast_value(value, LC_FLOAT64).as.f; }

static lc_value rounded_down(lc_value value) {
  return value.dtype == LC_INT64 ? value : lc_real(floor(value.as.f));
}

static bool needs_integers(lc_value end, lc_dtype dtype) {
  return fabs(as_real(end)) >= 0x1p53 || (dtype == LC_UINT64 && as_real(end) < 0);
}

bool lc_linspace(lc_array *out, lc_device *device, lc_value first, lc_value last, int64_t count,
                 lc_dtype dtype) {
  if (lc_is_float(dtype))
    return lc_array_new(out, device, dtype, lc_vector(count)) &&
           lc_fill_range(out, real_range(as_real(first), as_real(last), count));
  lc_error *error = lc_error_of(device);
  if (!lc_check_fit(error, 1, rounded_down(first), dtype) ||
      !lc_check_fit(error, 2, rounded_down(last), dtype))
    return false;
  if (needs_integers(first, dtype) || needs_integers(last, dtype))
    return lc_array_new(out, device, dtype, lc_vector(count)) &&
           lc_fill_range(out, integer_range(rounded_down(first), rounded_down(last), count, dtype));
  /* Where doubles can tell the integers apart, they are rounded down, as in NumPy. */
  lc_array reals = {0};
  bool ok = lc_linspace(&reals, device, first, last, count, LC_FLOAT64) &&
            lc_apply(&reals, LC_FLOOR, lc_of(&reals), (lc_input){0}) &&
            lc_astype(out, &reals, dtype);
  lc_array_close(&reals);
  return ok;
}

static lc_generator *generator_for(lc_device *device, const lc_array **base) {
  lc_context *context = device->context;
  return context->recording ? lc_graph_generator(context->recording, device, base)
                            : &context->generator;
}

/* A call that fails is tried again after a collection, and must then draw the same numbers. */
static bool keep_draw(lc_device *device, const lc_array *drawn, bool ok) {
  const lc_array *base;
  if (!ok && lc_size(&drawn->shape) > 0) generator_for(device, &base)->draw--;
  return ok;
}

static bool draw(lc_array *out, lc_device *device, lc_shape shape, lc_dtype dtype,
                 lc_command command) {
  if (!lc_array_new(out, device, dtype, shape)) return false;
  if (lc_size(&shape) == 0) return true;
  lc_operand operands[2] = {lc_as_target(out)};
  command.count = 1;
  command.operands = operands;
  command.shape = lc_vector(lc_size(&shape));
  const lc_array *base = NULL;
  lc_generator *generator = generator_for(device, &base);
  if (!generator) return false;
  if (base) operands[command.count++] = lc_as_source(base);
  command.as.random.seed = generator->seed;
  command.as.random.draw = generator->draw++;
  return keep_draw(device, out, lc_enqueue(device, &command));
}

/* A uniform half is cut short, since rounding could make it 1. */
static bool draw_halves(lc_array *out, lc_device *device, lc_shape shape, lc_dtype dtype,
                        bool normal) {
  lc_input scale = lc_of_value(lc_real(ldexp(1, lc_dtype_describe(dtype).digits)));
  lc_array wide = {0}, scaled = {0}, whole = {0}, cut = {0};
  bool ok = lc_random(&wide, device, shape, LC_FLOAT32, normal) &&
            keep_draw(device, &wide,
                      (normal || (lc_apply(&scaled, LC_MUL, lc_of(&wide), scale) &&
                                  lc_apply(&whole, LC_FLOOR, lc_of(&scaled), (lc_input){0}) &&
                                  lc_apply(&cut, LC_DIV, lc_of(&whole), scale))) &&
                          lc_astype(out, normal ? &wide : &cut, dtype));
  LC_CLOSE_ALL(&wide, &scaled, &whole, &cut);
  return ok;
}

bool lc_random(lc_array *out, lc_device *device, lc_shape shape, lc_dtype dtype, bool normal) {
  if (!lc_is_float(dtype))
    return lc_fail_argument(lc_error_of(device), 2, "float dtype expected, got %s",
                            lc_dtype_name(dtype));
  if (lc_is_half(dtype)) return draw_halves(out, device, shape, dtype, normal);
  return draw(out, device, shape, dtype, (lc_command){LC_RANDOM, .as.random.normal = normal});
}

bool lc_random_integers(lc_array *out, lc_device *device, lc_shape shape, lc_dtype dtype,
                        int64_t low, int64_t high) {
  lc_error *error = lc_error_of(device);
  if (lc_kind_of(dtype) != LC_KIND_INTEGER)
    return lc_fail_argument(error, 4, "integer dtype expected, got %s", lc_dtype_name(dtype));
  if (dtype == LC_UINT64 ? LC_U(low) > LC_U(high) : low > high)
    return lc_fail_argument(error, 2, "interval is empty");
  lc_command command = {LC_RANDOM, .as.random = {.low = LC_U(low), .span = LC_U(high) - LC_U(low)}};
  lc_array wide = {0};
  bool ok = lc_check_fit(error, 1, lc_integer(low), dtype) &&
            lc_check_fit(error, 2, lc_integer(high), dtype) &&
            draw(dtype == LC_INT64 ? out : &wide, device, shape, LC_INT64, command) &&
            (dtype == LC_INT64 || keep_draw(device, &wide, lc_astype(out, &wide, dtype)));
  lc_array_close(&wide);
  return ok;
}

void lc_seed(lc_context *context, uint64_t seed) {
  if (context->recording) lc_graph_seed(context->recording, seed);
  else context->generator = (lc_generator){seed};
}
