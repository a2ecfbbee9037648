/* Private functions beneath cuda.kernel and cuda.module, which check the arguments. */
#include "binding/args/read_argument.h"
#include "binding/openers.h"

/* The strings stay alive in their list, since nothing runs Lua until they have been copied. */
static const char *const *push_strings(lua_State *L, int list, int *count) {
  *count = (int)lua_rawlen(L, list);
  const char **strings = lua_newuserdatauv(L, (size_t)*count * sizeof *strings, 0);
  for (int i = 0; i < *count; i++) {
    lua_rawgeti(L, list, i + 1);
    strings[i] = lua_tostring(L, -1);
    lua_pop(L, 1);
  }
  return strings;
}

/* A module and its symbols, or nil and why not. */
static int compile(lc_frame *frame) {
  lua_State *L = frame->L;
  lc_source source = {lua_tostring(L, 1)};
  source.flags = push_strings(L, 2, &source.flag_count);
  source.names = push_strings(L, 3, &source.name_count);
  if (source.flag_count > LC_MAX_FLAGS) return lc_results(lc_refuse(frame, 2, "too many flags"), 0);
  lc_handle *handle = lc_push_handle(frame, LC_MODULE);
  if (!handle) return LC_FAILED;
  handle->module = lc_module_new(frame->context, &source);
  if (!handle->module && frame->error->interrupted) return LC_FAILED;
  if (handle->module) frame->context->current->env.compilations++;
  lc_error failure = *frame->error; /* pushing may run a finalizer */
  if (!handle->module) lua_pushnil(L);
  lua_pushstring(L, handle->module ? lc_module_symbols(handle->module) : failure.message);
  return 2;
}

static int number_at(lua_State *L, int list, int place) {
  lua_rawgeti(L, list, place + 1);
  int number = (int)lua_tointeger(L, -1);
  lua_pop(L, 1);
  return number;
}

static int new_kernel(lc_frame *frame) {
  lua_State *L = frame->L;
  int arity = (int)lua_rawlen(L, 4) / 3;
  if (arity > LC_MAX_PARAMETERS)
    return lc_results(
        lc_fail(frame->error, "a kernel can have at most %d parameters", LC_MAX_PARAMETERS), 0);
  lc_handle *handle = lc_push_handle(frame, LC_KERNEL),
            *owner = handle ? lc_get_handle(frame, 1) : NULL;
  lc_kernel *kernel =
      owner ? lc_kernel_new(frame->error, owner->module, lua_tostring(L, 2), lua_tostring(L, 3))
            : NULL;
  if (!kernel) return LC_FAILED;
  handle->kernel = kernel;
  kernel->arity = arity;
  kernel->syncs_grid = lua_toboolean(L, 5);
  for (int i = 0; i < arity; i++)
    kernel->parameters[i] = lc_parameter_of(number_at(L, 4, i), number_at(L, 4, arity + i),
                                            number_at(L, 4, 2 * arity + i));
  return 1;
}

/* What Lua keeps with it. */
static int notes(lc_frame *frame) {
  if (lua_istable(frame->L, 2)) lua_setiuservalue(frame->L, 1, 1);
  lua_getiuservalue(frame->L, 1, 1);
  return 1;
}

static int copy_variable(lc_frame *frame) {
  const lc_handle *handle = lc_get_handle(frame, 1);
  const lc_array *array = handle ? lc_get_array(frame, 3) : NULL;
  return lc_results(array && lc_copy_variable(handle->kernel->module, lua_tostring(frame->L, 2),
                                              array, lua_toboolean(frame->L, 4)),
                    0);
}

/* The numbers of a parameter's code, by name. */
static int parameter_codes(lc_frame *frame) {
  static const struct {
    const char *name;
    int code;
  } codes[] = {
#define DTYPE(id, name, ...) {name, id},
    {"void", LC_PARAMETER_VOID},
    {"struct", LC_PARAMETER_STRUCT},
    {"const", LC_PARAMETER_CONST},
    {"pointer", LC_PARAMETER_POINTER},
    {"lane", LC_PARAMETER_LANE},
    LC_DTYPES(DTYPE)
  };
  lua_newtable(frame->L);
  for (size_t i = 0; i < sizeof codes / sizeof *codes; i++) {
    lua_pushinteger(frame->L, codes[i].code);
    lua_setfield(frame->L, -2, codes[i].name);
  }
  return 1;
}

static int null_pointer(lc_frame *frame) {
  lua_pushlightuserdata(frame->L, NULL);
  return 1;
}

void lc_open_compile(lua_State *L) {
  static const lc_definition functions[] = {
      {"core.compile(text: bytes, flags: table, names: table)", compile},
      {"core.new_kernel(module: module, name: string, symbol: string, codes: table, cooperative?: "
       "boolean)",
       new_kernel},
      {"core.notes(code: kernel|module, notes?: table)", notes},
      {"core.copy_variable(kernel: kernel, symbol: string, a: dense, gets?: boolean)",
       copy_variable},
      {"core.parameter_codes()", parameter_codes},
      {"core.null_pointer()", null_pointer},
  };
  LC_DEFINE(L, functions);
}
