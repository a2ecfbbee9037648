/* A network's convolution and its gradients, where a library has them. lua/cuda/nn/convolution.lua
   has their definition. */
#include "array/view.h"
#include "fusion/calls/defer.h"
#include "ops/primitives.h"
#include "ops/routines.h"

/* Tensor cores want the channels of a place side by side. */
static lc_array in_memory_order(lc_array view) {
  for (int d = 1; lc_is_half(view.dtype) && d < view.shape.ndim - 1; d++)
    lc_swap_axes(&view, d, d + 1);
  return view;
}

static lc_array in_own_order(lc_array view) {
  for (int d = view.shape.ndim - 2; lc_is_half(view.dtype) && d >= 1; d--)
    lc_swap_axes(&view, d, d + 1);
  return view;
}

/* One dimension becomes the second of two. */
static lc_strided describe_operand(const lc_shape *shape, lc_dtype dtype) {
  const int64_t *dim = shape->dim;
  lc_array model = {.dtype = dtype, .shape = *shape};
  if (shape->ndim == 3) model.shape = (lc_shape){4, {dim[0], dim[1], 1, dim[2]}};
  lc_set_row_major(&model, in_memory_order(model).shape);
  model = in_own_order(model);
  lc_strided described = {model.shape.ndim};
  memcpy(described.dim, model.shape.dim, (size_t)described.ndim * sizeof(int64_t));
  memcpy(described.stride, model.stride, (size_t)described.ndim * sizeof(int64_t));
  return described;
}

/* Null for the one that is written. */
static const lc_array *given(const lc_argument *arg, int operand) {
  return operand == arg[1].integer ? NULL : arg[3 + operand - (operand > arg[1].integer)].array;
}

static void describe(lc_routine *routine, const lc_argument *arg) {
  lc_convolution *convolution = &routine->convolution;
  *routine = (lc_routine){LC_CONVOLUTION, arg[3].array->dtype};
  convolution->written = arg[1].integer;
  for (int i = 0; i < LC_CONV_OPERANDS; i++)
    convolution->operands[i] =
        describe_operand(given(arg, i) ? &given(arg, i)->shape : &arg[2].list, routine->dtype);
  for (int d = 0, own = -(arg[5].list.ndim == 1); own < arg[5].list.ndim; d++, own++) {
    convolution->stride[d] = own < 0 ? 1 : arg[5].list.dim[own];
    convolution->padding[d] = own < 0 ? 0 : arg[6].list.dim[own];
    convolution->dilation[d] = own < 0 ? 1 : arg[7].list.dim[own];
  }
}

bool lc_has_convolution(const lc_argument *arg) {
  const lc_array *a = arg[3].array;
  if (!lc_device_of(a)->backend->runs_networks || lc_size(&arg[2].list) == 0 ||
      lc_size(&a->shape) == 0 || lc_size(&arg[4].array->shape) == 0)
    return false;
  lc_routine routine;
  describe(&routine, arg);
  return lc_takes_routine(lc_device_of(a), &routine);
}

/* The copy back into rows is deferred, so what follows reads the result as it lies. */
bool lc_primitive_convolution(lc_array *out, const lc_argument *arg) {
  const lc_array *a = arg[3].array;
  lc_device *device = lc_device_of(a);
  lc_array operands[LC_CONV_OPERANDS] = {0}, *made = &operands[arg[1].integer];
  lc_routine routine;
  describe(&routine, arg);
  bool ok = true;
  for (int i = 0; ok && i < LC_CONV_OPERANDS; i++) {
    lc_array view = in_memory_order(
        given(arg, i) ? *given(arg, i) : (lc_array){.dtype = a->dtype, .shape = arg[2].list});
    ok = given(arg, i) ? lc_aligned(&operands[i], &view)
                       : lc_array_new(made, device, a->dtype, view.shape);
  }
  lc_array result = in_own_order(*made);
  ok = ok &&
       lc_run_routine((lc_command){LC_CONVOLVE, LC_CONV_OPERANDS}, &routine, operands,
                      1u << arg[1].integer) &&
       (!lc_is_half(a->dtype) || lc_astype(out, &result, a->dtype));
  if (ok && !lc_is_half(a->dtype)) lc_array_move(out, made);
  LC_CLOSE_ALL(&operands[0], &operands[1], &operands[2]);
  return ok;
}
