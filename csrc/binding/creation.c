/* New arrays on the current device. */
#include "binding/tables.h"
#include "binding/topics.h"
#include "ops/generate.h"

typedef struct {
  lc_array *out;
  lc_device *device;
  lc_dtype dtype;
  lc_shape shape;
} request;

/* Every function here takes its dtype last. */
static bool begin(lc_frame *frame, request *r, lc_dtype usual) {
  r->dtype = usual;
  return (r->out = lc_push_array(frame)) &&
         lc_opt_dtype(frame, frame->function->arity, &r->dtype) &&
         (r->device = lc_current_device(frame->context));
}

static bool begin_with_shape(lc_frame *frame, request *r, lc_dtype usual) {
  return begin(frame, r, usual) && lc_get_integers(frame, 1, 0, &r->shape) &&
         (lc_check_size(frame->error, &r->shape, r->dtype) || lc_blame(frame->error, 1));
}

static int alloc(lc_frame *frame) {
  request r;
  return lc_results(
      begin_with_shape(frame, &r, LC_FLOAT64) &&
          lc_array_new_in(r.out, r.device, (lc_space)frame->function->variant, r.dtype, r.shape),
      1);
}

static int zeros_or_ones(lc_frame *frame) {
  request r;
  lc_value value = lc_integer(frame->function->variant);
  return lc_results(
      begin_with_shape(frame, &r, LC_FLOAT64) &&
          lc_full(r.out, r.device, r.shape, lc_cast_value(value, lc_lua_dtype(r.dtype)), r.dtype),
      1);
}

static int full(lc_frame *frame) {
  request r;
  lc_value value;
  return lc_results(lc_get_value(frame, 2, &value) && begin_with_shape(frame, &r, value.dtype) &&
                        lc_full(r.out, r.device, r.shape, value, r.dtype),
                    1);
}

static int array(lc_frame *frame) {
  request r;
  return lc_results(
      begin(frame, &r, LC_ANY_DTYPE) && lc_dense_from_table(frame, 1, r.device, r.dtype, r.out), 1);
}

static int jagged(lc_frame *frame) {
  request r;
  return lc_results(begin(frame, &r, LC_ANY_DTYPE) &&
                        lc_jagged_from_table(frame, 1, r.device, r.dtype, r.out),
                    1);
}

static int range(lc_frame *frame) {
  request r;
  int64_t first, last, step = 1;
  bool ok = lc_get_integer(frame, 1, &first) && lc_get_integer(frame, 2, &last) &&
            lc_opt_integer(frame, 3, &step) && begin(frame, &r, LC_INT64) &&
            lc_arange(r.out, r.device, first, last, step, r.dtype);
  return lc_results(ok, 1);
}

static bool get_end(lc_frame *frame, int index, lc_value *end) {
  return lua_type(frame->L, index) == LUA_TNUMBER ? lc_to_value(frame->L, index, end)
                                                  : lc_expected(frame, index, "number");
}

static int linspace(lc_frame *frame) {
  request r;
  lc_value first = {0}, last = {0};
  int64_t count;
  bool ok = get_end(frame, 1, &first) && get_end(frame, 2, &last) &&
            lc_get_count(frame, 3, &count) && begin(frame, &r, LC_FLOAT64) &&
            lc_linspace(r.out, r.device, first, last, count, r.dtype);
  return lc_results(ok, 1);
}

static int random_numbers(lc_frame *frame) {
  request r;
  return lc_results(begin_with_shape(frame, &r, LC_FLOAT64) &&
                        lc_random(r.out, r.device, r.shape, r.dtype, frame->function->variant),
                    1);
}

static int randint(lc_frame *frame) {
  request r;
  int64_t low, high;
  bool ok = lc_get_integer(frame, 1, &low) && lc_get_integer(frame, 2, &high) &&
            begin(frame, &r, LC_INT64) && lc_get_integers(frame, 3, 0, &r.shape) &&
            lc_random_integers(r.out, r.device, r.shape, r.dtype, low, high);
  return lc_results(ok, 1);
}

static int randomseed(lc_frame *frame) {
  int64_t seed;
  if (!lc_get_integer(frame, 1, &seed)) return LC_FAILED;
  lc_seed(frame->context, (uint64_t)seed);
  return 0;
}

void lc_open_creation(lua_State *L) {
  static const lc_function functions[] = {
      {"alloc", alloc, 2, LC_PUBLIC, LC_DEVICE_MEMORY, .surplus = LC_NO_DEVICE,
       .moves_complex = true},
      {"pinned", alloc, 2, LC_PUBLIC, LC_PINNED_MEMORY, .surplus = LC_NO_DEVICE,
       .moves_complex = true},
      {"zeros", zeros_or_ones, 2, LC_PUBLIC, 0, .surplus = LC_NO_DEVICE, .moves_complex = true},
      {"ones", zeros_or_ones, 2, LC_PUBLIC, 1, .surplus = LC_NO_DEVICE, .moves_complex = true},
      {"full", full, 3, LC_PUBLIC, .surplus = LC_NO_DEVICE, .moves_complex = true},
      {"array", array, 2, LC_PUBLIC, .surplus = LC_NO_DEVICE},
      {"jagged", jagged, 2, LC_PUBLIC, .surplus = LC_NO_DEVICE},
      {"range", range, 4, LC_PUBLIC, .surplus = LC_NO_DEVICE},
      {"linspace", linspace, 4, LC_PUBLIC, .surplus = LC_NO_DEVICE},
      {"random", random_numbers, 2, LC_PUBLIC, false, .surplus = LC_NO_DEVICE},
      {"randn", random_numbers, 2, LC_PUBLIC, true, .surplus = LC_NO_DEVICE},
      {"randint", randint, 4, LC_PUBLIC, .surplus = LC_NO_DEVICE},
      {"randomseed", randomseed, 1, LC_PUBLIC},
  };
  LC_DEFINE(L, functions);
}
