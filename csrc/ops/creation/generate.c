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

static bool apply_to(lc_array *values, lc_op op, lc_value other) {
  lc_array result = {0};
  bool ok = lc_apply(&result, op, lc_of(values), lc_of_value(other));
  lc_array_close(values);
  lc_array_move(values, &result);
  return ok;
}

static bool set_place(lc_array *values, const lc_array *places, int64_t place, double value) {
  lc_array is_there = {0}, result = {0};
  lc_call call = {{LC_WHERE, LC_FLOAT64},
                  LC_FLOAT64,
                  3,
                  {lc_of(&is_there), lc_of_value(lc_real(value)), lc_of(values)},
                  lc_device_of(values),
                  values->shape};
  bool ok = lc_apply(&is_there, LC_EQ, lc_of(places), lc_of_value(lc_integer(place))) &&
            lc_perform(&call, &result);
  LC_CLOSE_ALL(&is_there, values);
  lc_array_move(values, &result);
  return ok;
}

/* Between its ends, it counts in units that cannot overflow. As in a fused function, only the
   result takes memory. */
static bool make_reals(lc_array *out, lc_device *device, double first, double last, int64_t count,
                       lc_dtype dtype) {
  if (count == 0) return lc_array_new(out, device, dtype, lc_vector(0));
  if (!lc_check_size(lc_error_of(device), &(lc_shape){1, {count}}, dtype)) return false;
  bool has_steps = count > 2 && !isinf(first) && !isinf(last), fusing = device->context->fusing;
  double unit = has_steps && isinf(last - first) ? 2 : 1,
         start = has_steps ? first / unit : first + last,
         step = has_steps ? (last / unit - start) / (double)(count - 1) : 0;
  lc_array places = {0}, values = {0};
  device->context->fusing = true;
  bool ok = make_steps(&places, device, 0, 1, count, LC_INT64) &&
            lc_apply(&values, LC_MUL, lc_of(&places), lc_of_value(lc_real(step))) &&
            apply_to(&values, LC_ADD, lc_real(start)) &&
            (unit == 1 || apply_to(&values, LC_MUL, lc_real(unit))) &&
            set_place(&values, &places, count - 1, last) &&
            ((has_steps && unit == 1 && (first != 0 || !signbit(first))) ||
             set_place(&values, &places, 0, first));
  device->context->fusing = fusing;
  ok = ok && lc_astype(out, &values, dtype);
  LC_CLOSE_ALL(&places, &values);
  return ok;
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
    return make_reals(out, device, as_real(first), as_real(last), count, dtype);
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

lc_generator *lc_generator_for(lc_device *device, const lc_array **base) {
  lc_context *context = device->context;
  return context->recording ? lc_graph_generator(context->recording, device, base)
                            : &context->generator;
}

/* A call that fails is tried again after a collection, and must then draw the same numbers. */
static bool keep_draw(lc_device *device, const lc_array *drawn, bool ok) {
  const lc_array *base;
  if (!ok && lc_size(&drawn->shape) > 0) lc_generator_for(device, &base)->draw--;
  return ok;
}

static bool draw(lc_array *out, lc_device *device, lc_shape shape, lc_dtype dtype, lc_draw how,
                 bool normal) {
  if (lc_size(&shape) == 0) return lc_array_new(out, device, dtype, shape);
  const lc_array *base = NULL;
  lc_generator *generator = lc_array_declare(out, device, LC_DEVICE_MEMORY, dtype, shape)
                                ? lc_generator_for(device, &base)
                                : NULL;
  if (!generator) return false;
  how.seed = generator->seed;
  how.number = generator->draw++;
  return keep_draw(device, out, lc_perform_draw(out, how, normal, base));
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
  return draw(out, device, shape, dtype, (lc_draw){0}, normal);
}

bool lc_random_integers(lc_array *out, lc_device *device, lc_shape shape, lc_dtype dtype,
                        int64_t low, int64_t high) {
  lc_error *error = lc_error_of(device);
  if (lc_kind_of(dtype) != LC_KIND_INTEGER)
    return lc_fail_argument(error, 4, "integer dtype expected, got %s", lc_dtype_name(dtype));
  if (dtype == LC_UINT64 ? LC_U(low) > LC_U(high) : low > high)
    return lc_fail_argument(error, 2, "interval is empty");
  lc_draw how = {.low = LC_U(low), .span = LC_U(high) - LC_U(low)};
  lc_array wide = {0};
  bool ok = lc_check_fit(error, 1, lc_integer(low), dtype) &&
            lc_check_fit(error, 2, lc_integer(high), dtype) &&
            draw(dtype == LC_INT64 ? out : &wide, device, shape, LC_INT64, how, false) &&
            (dtype == LC_INT64 || keep_draw(device, &wide, lc_astype(out, &wide, dtype)));
  lc_array_close(&wide);
  return ok;
}

void lc_seed(lc_context *context, uint64_t seed) {
  if (context->recording) lc_graph_seed(context->recording, seed);
  else context->generator = (lc_generator){seed};
}
