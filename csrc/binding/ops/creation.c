/* New arrays and pointer tables, and the generator of random ones. */
#include <inttypes.h>
#include <stdio.h>

#include "binding/args/array_list.h"
#include "binding/args/from_table.h"
#include "binding/openers.h"
#include "device/queue.h"
#include "ops/creation/generate.h"

typedef struct {
  lc_array *out;
  lc_device *device;
  lc_dtype dtype;
  lc_shape shape;
} request;

/* Every function here takes its dtype last. */
static bool begin(lc_frame *frame, request *r, lc_dtype absent) {
  r->dtype = lc_dtype_at(frame, frame->function->signature.positional, absent);
  return (r->out = lc_push_array(frame)) && (r->device = lc_current_device(frame->context));
}

static bool begin_with_shape(lc_frame *frame, request *r, lc_dtype absent) {
  r->shape = *lc_list_at(frame, 1);
  return begin(frame, r, absent) &&
         (lc_check_size(frame->error, &r->shape, r->dtype) || lc_at_argument(frame->error, 1));
}

static int alloc(lc_frame *frame) {
  request r;
  return lc_results(begin_with_shape(frame, &r, LC_FLOAT64) &&
                        lc_array_new_in(r.out, r.device, (lc_space)frame->function->row.variant,
                                        r.dtype, r.shape),
                    1);
}

static int zeros_or_ones(lc_frame *frame) {
  request r;
  lc_value value = lc_integer(frame->function->row.variant);
  return lc_results(
      begin_with_shape(frame, &r, LC_FLOAT64) &&
          lc_full(r.out, r.device, r.shape, lc_cast_value(value, lc_lua_dtype(r.dtype)), r.dtype),
      1);
}

static int full(lc_frame *frame) {
  request r;
  lc_value value = lc_value_at(frame, 2);
  bool is_complex = lua_istable(frame->L, 2);
  return lc_results(begin_with_shape(frame, &r, is_complex ? LC_COMPLEX128 : value.dtype) &&
                        (is_complex
                             ? lc_full_of_complex(frame, 2, r.device, r.shape, r.dtype, r.out)
                             : lc_full(r.out, r.device, r.shape, value, r.dtype)),
                    1);
}

static int array(lc_frame *frame) {
  request r;
  bool is_complex = lc_is_complex_value(frame->L, 1);
  return lc_results(begin(frame, &r, is_complex ? LC_COMPLEX128 : LC_ANY_DTYPE) &&
                        (is_complex
                             ? lc_full_of_complex(frame, 1, r.device, (lc_shape){0}, r.dtype, r.out)
                             : lc_dense_from_table(frame, 1, r.device, r.dtype, r.out)),
                    1);
}

static int jagged(lc_frame *frame) {
  request r;
  return lc_results(begin(frame, &r, LC_ANY_DTYPE) &&
                        lc_jagged_from_table(frame, 1, r.device, r.dtype, r.out),
                    1);
}

static int range(lc_frame *frame) {
  request r;
  return lc_results(begin(frame, &r, LC_INT64) &&
                        lc_arange(r.out, r.device, lc_integer_at(frame, 1, 0),
                                  lc_integer_at(frame, 2, 0), lc_integer_at(frame, 3, 1), r.dtype),
                    1);
}

static int linspace(lc_frame *frame) {
  request r;
  return lc_results(begin(frame, &r, LC_FLOAT64) &&
                        lc_linspace(r.out, r.device, lc_value_at(frame, 1), lc_value_at(frame, 2),
                                    lc_integer_at(frame, 3, 0), r.dtype),
                    1);
}

static int random_numbers(lc_frame *frame) {
  request r;
  return lc_results(begin_with_shape(frame, &r, LC_FLOAT64) &&
                        lc_random(r.out, r.device, r.shape, r.dtype, frame->function->row.variant),
                    1);
}

static int randint(lc_frame *frame) {
  request r;
  return lc_results(begin(frame, &r, LC_INT64) &&
                        lc_random_integers(r.out, r.device, *lc_list_at(frame, 3), r.dtype,
                                           lc_integer_at(frame, 1, 0), lc_integer_at(frame, 2, 0)),
                    1);
}

static int randomseed(lc_frame *frame) {
  lc_seed(frame->context, (uint64_t)lc_integer_at(frame, 1, 0));
  return 0;
}

#define STATE_FORMAT "philox4x32-10 %016" PRIx64 " %016" PRIx64

static lc_text text_of(lc_generator generator) {
  lc_text state;
  snprintf(state.text, sizeof state.text, STATE_FORMAT, generator.seed, generator.draw);
  return state;
}

static int randomstate(lc_frame *frame) {
  lc_generator *generator = &frame->context->generator;
  if (!lc_check_not_recording(frame->context, "read or set the generator's state"))
    return LC_FAILED;
  if (!lc_is_given(frame, 1)) return lua_pushstring(frame->L, text_of(*generator).text), 1;
  const char *text = lua_tostring(frame->L, 1), *numbers = text + strcspn(text, " ");
  char *rest;
  uint64_t seed = strtoull(numbers, &rest, 16);
  lc_generator given = {seed, strtoull(rest, NULL, 16)};
  if (strcmp(text, text_of(given).text) != 0)
    return lc_results(
        lc_refuse(frame, 1, "not a state that randomstate gave; for a seed, use randomseed"), 0);
  *generator = given;
  return 0;
}

static int pointers(lc_frame *frame) {
  lc_handle *handle = lc_push_handle(frame, LC_POINTERS);
  lc_space space = lc_is_given(frame, 2) ? LC_PINNED_MEMORY : LC_DEVICE_MEMORY;
  return lc_results(handle && lc_get_pointers(frame, 1, space, &handle->pointers), 1);
}

void lc_open_creation(lua_State *L) {
  static const lc_definition functions[] = {
      {"cuda.alloc(shape: shape, dtype?: dtype)", alloc, LC_DEVICE_MEMORY},
      {"cuda.pinned(shape: shape, dtype?: dtype)", alloc, LC_PINNED_MEMORY},
      {"cuda.zeros(shape: shape, dtype?: dtype)", zeros_or_ones, 0},
      {"cuda.ones(shape: shape, dtype?: dtype)", zeros_or_ones, 1},
      {"cuda.full(shape: shape, value: value, dtype?: dtype)", full},
      {"cuda.array(value: list|operand, dtype?: dtype)", array},
      {"cuda.jagged(rows: list, dtype?: dtype)", jagged},
      {"cuda.range(first: integer, last: integer, step?: integer, dtype?: real dtype)", range},
      {"cuda.linspace(first: real number|complex, last: real number|complex, n: count, dtype?: "
       "real dtype)",
       linspace},
      {"cuda.random(shape: shape, dtype?: real dtype)", random_numbers, false},
      {"cuda.randn(shape: shape, dtype?: real dtype)", random_numbers, true},
      {"cuda.randint(low: integer, high: integer, shape: shape, dtype?: dtype)", randint},
      {"cuda.randomseed(seed: integer)", randomseed},
      {"cuda.randomstate(state?: string)", randomstate},
      {"cuda.pointers(rows: array|list, {pinned: boolean})", pointers},
  };
  LC_DEFINE(L, functions);
}
