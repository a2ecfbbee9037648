/* Launching a kernel. Its user value lists its parameters as the source spells them. */
#include <inttypes.h>
#include <string.h>

#include "binding/args/array_list.h"
#include "binding/openers.h"

#define DEFAULT_BLOCK 256
#define MAX_BLOCK 1024
/* CUDA's limit on all parameters, and room to round each up. */
#define MOST_BYTES (32764 + 8 * LC_MAX_PARAMETERS)

enum { THREADS = 2, GRID, BLOCK, SHARED, COOPERATIVE, FIRST_ARGUMENT }; /* slots */

static bool get_extent(lc_frame *frame, int index, int64_t least, const int64_t *most,
                       unsigned *extent) {
  if (!lc_is_given(frame, index)) return lc_expected(frame, index, "integer or list of integers");
  lc_shape given = *lc_list_at(frame, index);
  if (given.ndim < 1 || given.ndim > 3)
    return lc_refuse(frame, index, "one to three integers expected");
  for (int d = 0; d < 3; d++) {
    int64_t length = d < given.ndim ? given.dim[d] : 1;
    if (length < least || length > most[d])
      return lc_refuse(frame, index, "%" PRId64 " is out of range %" PRId64 "..%" PRId64, length,
                       least, most[d]);
    extent[d] = (unsigned)length;
  }
  return true;
}

static bool get_size(lc_frame *frame, lc_launch_size *size) {
  static const int64_t most_grid[] = {INT32_MAX, 65535, 65535},
                       most_block[] = {MAX_BLOCK, MAX_BLOCK, 64};
  if (!frame->options_at) {
    if (!lc_is_given(frame, THREADS)) return lc_expected(frame, THREADS, "integer");
    int64_t number = lc_integer_at(frame, THREADS, 0);
    *size = (lc_launch_size){{(unsigned)lc_ceil_div(number, DEFAULT_BLOCK), 1, 1},
                             {(unsigned)lc_min(number, DEFAULT_BLOCK), 1, 1},
                             0};
    return number <= most_grid[0] * DEFAULT_BLOCK ||
           lc_refuse(frame, 2, "too many threads for one grid");
  }
  if (!get_extent(frame, GRID, 0, most_grid, size->grid) ||
      !get_extent(frame, BLOCK, 1, most_block, size->block))
    return false;
  size->shared = (size_t)lc_integer_at(frame, SHARED, 0);
  size->cooperative = lc_is_given(frame, COOPERATIVE);
  if (size->grid[1] == 0 || size->grid[2] == 0) size->grid[0] = 0;
  unsigned threads = size->block[0] * size->block[1] * size->block[2];
  return threads <= MAX_BLOCK ||
         lc_refuse(frame, BLOCK, "%u threads are more than %d", threads, MAX_BLOCK);
}

/* Puts the parameter in front of the failure that has been reported. */
static bool quote_parameter(lc_frame *frame, const lc_kernel *kernel, int which) {
  lua_State *L = frame->L;
  if (frame->error->out_of_memory) return false;
  lc_error cause = *frame->error;
  lc_text type = lc_parameter_text(&kernel->parameters[which]);
  bool spelled = lua_getiuservalue(L, 1, 1) == LUA_TTABLE &&
                 lua_rawlen(L, -1) == (size_t)kernel->arity &&
                 lua_rawgeti(L, -1, which + 1) == LUA_TSTRING;
  return lc_fail_argument(frame->error, 3 + which, "parameter '%s' of %s: %s",
                          spelled ? lua_tostring(L, -1) : type.text, kernel->name, cause.message);
}

/* The pointer tables that are made for one launch, and the bytes of its vectors and structs. */
typedef struct {
  int count;
  lc_pointers tables[LC_MAX_PARAMETERS];
  size_t used;
  char bytes[MOST_BYTES];
} temporaries;

static bool get_vector(lc_frame *frame, int index, const lc_parameter *parameter, char *lanes) {
  lua_State *L = frame->L;
  lc_dtype dtype = (lc_dtype)parameter->type;
  if (!lua_istable(L, index) || lua_rawlen(L, index) != (size_t)parameter->lanes)
    return lc_fail(frame->error, "list of %d numbers expected, got %s", parameter->lanes,
                   lua_istable(L, index) ? "another length" : lc_describe(frame, index));
  for (int i = 0; i < parameter->lanes; i++) {
    lc_value value;
    lua_rawgeti(L, index, i + 1);
    bool is_value = lc_to_value(L, -1, &value);
    lua_pop(L, 1);
    if (!is_value) return lc_fail(frame->error, "at [%d]: number expected", i + 1);
    if (!lc_check_fit(frame->error, 0, value, dtype)) return false;
    value = lc_cast_value(value, dtype);
    /* No lane is complex, and so wider than a scalar, but the compiler cannot know that. */
    lc_append(&lanes, &value.as, 1, (size_t)lc_min(lc_width(dtype), sizeof value.as));
  }
  return true;
}

static bool get_struct(lc_frame *frame, int index, size_t size, char *bytes) {
  lua_State *L = frame->L;
  if (lua_type(L, index) != LUA_TSTRING)
    return lc_fail(frame->error, "string of %zu bytes expected, as from string.pack, got %s", size,
                   lc_describe(frame, index));
  if (lua_rawlen(L, index) != size)
    return lc_fail(frame->error, "%zu bytes expected, padding included, got %zu", size,
                   (size_t)lua_rawlen(L, index));
  memcpy(bytes, lua_tostring(L, index), size);
  return true;
}

static bool is_in_bytes(const lc_parameter *parameter) {
  return parameter->stars == 0 && (parameter->type == LC_PARAMETER_STRUCT || parameter->lanes > 1);
}

static bool bind_bytes(lc_frame *frame, int index, const lc_parameter *parameter,
                       lc_operand *operand, temporaries *made) {
  char *bytes = made->bytes + made->used;
  *operand = (lc_operand){.access = LC_IN_BYTES, .offset = (int64_t)made->used};
  made->used += (size_t)lc_ceil_div(parameter->size, 8) * 8;
  if (made->used > MOST_BYTES) return lc_fail(frame->error, "the parameters are too large");
  return parameter->type == LC_PARAMETER_STRUCT
             ? get_struct(frame, index, (size_t)parameter->size, bytes)
             : get_vector(frame, index, parameter, bytes);
}

static bool get_argument(lc_frame *frame, int index, const lc_parameter *parameter,
                         lc_kernel_argument *argument, temporaries *made) {
  const lc_box *box = lc_to_box(frame, index);
  if (box && box->type == LC_POINTERS && lc_is_open(box)) {
    argument->pointers = &box->handle->pointers;
    return true;
  }
  if (parameter->stars == 1 && !box) return lc_expected(frame, index, "array");
  if (parameter->stars != 2) return lc_get_input(frame, index, &argument->input);
  lc_pointers *table = &made->tables[made->count++];
  *table = (lc_pointers){0};
  argument->pointers = table;
  return lc_get_pointers(frame, index, LC_DEVICE_MEMORY, table);
}

static bool bind(lc_frame *frame, int index, const lc_parameter *parameter,
                 lc_kernel_argument *argument, lc_operand *operand, temporaries *made) {
  *argument = (lc_kernel_argument){0};
  if (is_in_bytes(parameter)) return bind_bytes(frame, index, parameter, operand, made);
  if (parameter->stars > 0 && lua_islightuserdata(frame->L, index) &&
      !lua_touserdata(frame->L, index)) {
    *operand = (lc_operand){0};
    return true;
  }
  return get_argument(frame, index, parameter, argument, made) &&
         lc_bind(frame->error, parameter, argument, operand);
}

static bool check_count(lc_frame *frame, const lc_kernel *kernel, int *given) {
  int arity = kernel->arity;
  for (int slot = FIRST_ARGUMENT + *given - 1; *given > arity && lua_isnil(frame->L, slot); slot--)
    --*given;
  if (*given > arity)
    return lc_fail_argument(frame->error, 3 + arity, "%s takes %d arguments, not %d", kernel->name,
                            arity, *given);
  return *given == arity || lc_fail(frame->error, "argument expected, got no value") ||
         quote_parameter(frame, kernel, *given);
}

static int launch(lc_frame *frame) {
  int top = lua_gettop(frame->L), given = top + 1 - FIRST_ARGUMENT;
  const lc_handle *handle = lc_get_handle(frame, 1);
  lc_launch_size size = {0};
  if (!handle || !get_size(frame, &size) || !check_count(frame, handle->kernel, &given))
    return LC_FAILED;
  lc_kernel_argument arguments[LC_MAX_PARAMETERS];
  lc_operand bound[LC_MAX_PARAMETERS];
  temporaries made;
  made.count = 0;
  made.used = 0;
  const lc_kernel *kernel = handle->kernel;
  bool ok = true;
  for (int i = 0; ok && i < given; i++)
    ok = bind(frame, FIRST_ARGUMENT + i, &kernel->parameters[i], &arguments[i], &bound[i], &made) ||
         quote_parameter(frame, kernel, i);
  lc_command command = {LC_LAUNCH,
                        given,
                        bound,
                        .bytes = made.bytes,
                        .byte_count = made.used,
                        .as.launch = {size, given}};
  ok = ok && lc_kernel_launch(frame->context, kernel, arguments, &command);
  while (made.count > 0) lc_pointers_close(&made.tables[--made.count]);
  return lc_results(ok, 0);
}

void lc_open_launch(lua_State *L) {
  static const lc_definition functions[] = {
      {":launch(k: kernel, size?: count, {grid: shape, block: shape, shared: count, cooperative: "
       "boolean}, ...: any)",
       launch},
  };
  LC_DEFINE(L, functions);
}
