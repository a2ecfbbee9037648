/* cuda.kernel and launch. A kernel's user value lists its parameters as the source spells them. */
#include <inttypes.h>
#include <string.h>

#include "binding/lists.h"
#include "binding/topics.h"

#define USUAL_BLOCK 256
#define MAX_BLOCK 1024

/* The strings stay alive in their table, since nothing runs Lua until they have been copied. */
static bool get_flags(lc_frame *frame, int index, const char **flags, int *count) {
  lua_State *L = frame->L;
  if (lua_isnil(L, index)) return true;
  if (!lua_istable(L, index)) return lc_expected(frame, index, "list of strings");
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 2)) {
    if (*count == LC_MAX_FLAGS) return lc_refuse(frame, index, "more than %d flags", LC_MAX_FLAGS);
    if (lua_rawgeti(L, index, *count + 1) != LUA_TSTRING)
      return lc_refuse(frame, index, "list of strings expected");
    flags[(*count)++] = lua_tostring(L, -1);
  }
  return *count > 0 || !lc_is_proxy(L, index) || lc_refuse(frame, index, LC_PROXY_REFUSAL);
}

/* (source, name, options, spellings) */
static int compile(lc_frame *frame) {
  static const char *const names[] = {"flags", NULL};
  const char *flags[LC_MAX_FLAGS];
  lc_source source = {.flags = flags};
  int options = lc_get_options(frame, 3, names);
  lc_handle *handle = options ? lc_push_handle(frame, LC_KERNEL) : NULL;
  if (!(handle && (source.text = lc_get_name(frame, 1, "source")) &&
        (source.name = lc_get_name(frame, 2, "kernel")) &&
        get_flags(frame, options, flags, &source.flag_count) &&
        (handle->kernel = lc_kernel_new(frame->context, &source))))
    return LC_FAILED;
  lua_pushvalue(frame->L, 4);
  lua_setiuservalue(frame->L, -2, 1);
  return 1;
}

static bool get_extent(lc_frame *frame, int index, int64_t least, const int64_t *most,
                       unsigned *extent) {
  lc_shape given;
  if (!lc_get_integers(frame, index, 0, &given)) return false;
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
  static const char *const names[] = {"grid", "block", "shared", NULL};
  static const int64_t most_grid[] = {INT32_MAX, 65535, 65535},
                       most_block[] = {MAX_BLOCK, MAX_BLOCK, 64};
  int64_t number = 0;
  if (!lua_istable(frame->L, 2)) {
    if (!lc_get_count(frame, 2, &number)) return false;
    *size = (lc_launch_size){{(unsigned)lc_ceil_div(number, USUAL_BLOCK), 1, 1},
                             {(unsigned)lc_min(number, USUAL_BLOCK), 1, 1},
                             0};
    return number <= most_grid[0] * USUAL_BLOCK ||
           lc_refuse(frame, 2, "too many threads for one grid");
  }
  int options = lc_get_options(frame, 2, names);
  if (!(options && get_extent(frame, options, 0, most_grid, size->grid) &&
        get_extent(frame, options + 1, 1, most_block, size->block) &&
        (lua_isnil(frame->L, options + 2) || lc_get_count(frame, options + 2, &number))))
    return false;
  size->shared = (size_t)number;
  if (size->grid[1] == 0 || size->grid[2] == 0) size->grid[0] = 0;
  unsigned threads = size->block[0] * size->block[1] * size->block[2];
  return threads <= MAX_BLOCK ||
         lc_refuse(frame, options + 1, "%u threads are more than %d", threads, MAX_BLOCK);
}

/* Puts the parameter in front of the failure that has been reported. */
static bool quote_parameter(lc_frame *frame, const lc_kernel *kernel, int which) {
  lua_State *L = frame->L;
  if (frame->error->out_of_memory) return false;
  lc_error cause = *frame->error;
  lc_text type = lc_parameter_text(lc_kernel_parameter(kernel, which));
  bool spelled = lua_getiuservalue(L, 1, 1) == LUA_TTABLE &&
                 lua_rawlen(L, -1) == (size_t)lc_kernel_arity(kernel) &&
                 lua_rawgeti(L, -1, which + 1) == LUA_TSTRING;
  return lc_fail_argument(frame->error, 3 + which, "parameter '%s' of %s: %s",
                          spelled ? lua_tostring(L, -1) : type.text, lc_kernel_name(kernel),
                          cause.message);
}

/* The pointer tables that are made for one launch. */
typedef struct {
  int count;
  lc_pointers tables[LC_MAX_PARAMETERS];
} temporaries;

static bool get_argument(lc_frame *frame, int index, const lc_parameter *parameter,
                         lc_argument *argument, temporaries *made) {
  const lc_box *box = lc_to_box(frame, index);
  *argument = (lc_argument){0};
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

static bool check_count(lc_frame *frame, const lc_kernel *kernel, int given) {
  int arity = lc_kernel_arity(kernel);
  if (given > arity)
    return lc_fail_argument(frame->error, 3 + arity, "%s takes %d arguments, not %d",
                            lc_kernel_name(kernel), arity, given);
  return given == arity || lc_fail(frame->error, "argument expected, got no value") ||
         quote_parameter(frame, kernel, given);
}

static int launch(lc_frame *frame) {
  int top = lua_gettop(frame->L), given = top - 2;
  const lc_handle *handle = lc_get_handle(frame, 1, LC_ON(LC_KERNEL));
  lc_launch_size size = {0};
  if (!handle || !get_size(frame, &size) || !check_count(frame, handle->kernel, given))
    return LC_FAILED;
  lc_argument arguments[LC_MAX_PARAMETERS];
  lc_operand bound[LC_MAX_PARAMETERS];
  temporaries made;
  made.count = 0;
  bool ok = true;
  for (int i = 0; ok && i < given; i++) {
    const lc_parameter *parameter = lc_kernel_parameter(handle->kernel, i);
    ok = (get_argument(frame, 3 + i, parameter, &arguments[i], &made) &&
          lc_bind(frame->error, parameter, &arguments[i], &bound[i])) ||
         quote_parameter(frame, handle->kernel, i);
  }
  ok = ok && lc_kernel_launch(handle->kernel, size, arguments, bound);
  while (made.count > 0) lc_pointers_close(&made.tables[--made.count]);
  return lc_results(ok, 0);
}

void lc_open_kernel(lua_State *L) {
  static const lc_function functions[] = {
      {"compile", compile, 4, LC_PRIVATE, .called = "kernel"},
      {"launch", launch, LC_VARIADIC, LC_ON(LC_KERNEL), .moves_complex = true},
  };
  LC_DEFINE(L, functions);
}
