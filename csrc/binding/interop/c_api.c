/* The functions of lua_cuda.h, and DLPack for scripts. A host's call becomes a protected one of a
   private function, which gets the array or nil, and a request. */
#include <lua_cuda.h>
#include <stdio.h>

#include "binding/args/read_argument.h"
#include "binding/interop/dlpack.h"
#include "binding/interop/foreign_array.h"
#include "binding/io/database.h"
#include "binding/openers.h"
#include "binding/runtime/collector.h"
#include "device/queue.h"

_Static_assert(LUA_CUDA_MAX_DIMS == LC_MAX_DIMS, "the header cannot change");

typedef struct {
  const char *name;
  lua_cuda_array array;
  void (*release)(void *);
  void *argument, *stream;
  lc_tensor *tensor;
  lc_state *state;
  lc_arrow_schema *schema;
  lc_arrow_array *column;
} request;

static request *request_of(const lc_frame *frame) { return lua_touserdata(frame->L, 2); }

static bool describe(const lc_array *array, lua_cuda_array *about) {
  if (!lc_expose(array)) return false;
  *about =
      (lua_cuda_array){lc_buffer_address(array->buffer, array->offset), lc_dtype_name(array->dtype),
                       lc_device_of(array)->name, array->shape.ndim, array->readonly};
  for (int d = 0; d < about->ndim; d++) {
    about->shape[d] = array->shape.dim[d];
    about->strides[d] = array->stride[d];
  }
  return true;
}

static lc_device *find_device(lc_frame *frame, const char *name) {
  return name ? lc_find_device(frame->context, name) : lc_current_device(frame->context);
}

static bool read_description(lc_frame *frame, lc_foreign *memory) {
  const request *asked = request_of(frame);
  const lua_cuda_array *about = &asked->array;
  *memory = (lc_foreign){NULL, about->data,     LC_ANY_DTYPE,   about->ndim,    about->shape,
                         NULL, about->readonly, asked->release, asked->argument};
  for (int d = 0; d < about->ndim && d < LC_MAX_DIMS; d++)
    if (about->strides[d] != 0) memory->strides = about->strides;
  for (lc_dtype dtype = 0; about->dtype && dtype < LC_DTYPE_COUNT; dtype++)
    if (strcmp(about->dtype, lc_dtype_name(dtype)) == 0) memory->dtype = dtype;
  if (memory->dtype == LC_ANY_DTYPE)
    return lc_fail(frame->error, "unknown dtype '%.40s'", about->dtype ? about->dtype : "");
  return (memory->device = find_device(frame, about->device)) != NULL;
}

static int get(lc_frame *frame) {
  const lc_array *array = lc_get_array(frame, 1);
  return lc_results(array && describe(array, &request_of(frame)->array), 0);
}

static int push_new(lc_frame *frame) {
  lc_array *array = lc_push_array(frame);
  lc_foreign model;
  lc_shape shape;
  return lc_results(array && read_description(frame, &model) && lc_foreign_shape(&model, &shape) &&
                        lc_array_new(array, model.device, model.dtype, shape) &&
                        describe(array, &request_of(frame)->array),
                    1);
}

/* Once it has taken the memory over, a body must not fail. */
static int count_shared(lc_frame *frame, const lc_array *array) {
  lc_note_shared(frame->state, array->buffer);
  return 1;
}

static int push_wrapped(lc_frame *frame) {
  lc_array *array = lc_push_array(frame);
  lc_foreign memory;
  return array && read_description(frame, &memory) && lc_wrap(array, &memory)
             ? count_shared(frame, array)
             : LC_FAILED;
}

static int stream(lc_frame *frame) {
  request *asked = request_of(frame);
  lc_device *device = find_device(frame, asked->array.device);
  return lc_results(device && lc_check_not_recording(frame->context, "give out the stream") &&
                        lc_flush(device, &asked->stream),
                    0);
}

static int synchronize(lc_frame *frame) { return lc_results(lc_wait_for_all(frame->context), 0); }

/* The variant is a host's. */
static int to_dlpack(lc_frame *frame) {
  request *asked = frame->function->row.variant ? request_of(frame) : NULL;
  const lc_array *array = lc_get_array(frame, 1);
  bool was_shared = array && array->buffer->external;
  lc_tensor *tensor = array ? lc_to_dlpack(array, asked ? &asked->stream : NULL) : NULL;
  if (!tensor) return LC_FAILED;
  if (asked) asked->tensor = tensor;
  lua_pushlightuserdata(frame->L, tensor);
  return was_shared ? 1 : count_shared(frame, array);
}

static int from_dlpack(lc_frame *frame) {
  lua_State *L = frame->L;
  request *asked = frame->function->row.variant ? request_of(frame) : NULL;
  lc_array *array = lc_push_array(frame);
  bool ok =
      array && lc_from_dlpack(array, frame->context, asked ? asked->tensor : lua_touserdata(L, 1),
                              asked ? &asked->stream : NULL);
  return ok ? count_shared(frame, array) : LC_FAILED;
}

/* lua/cuda/io/tabular/columns.lua makes one array of these parts. */
static int read_arrow(lc_frame *frame) {
  const request *asked = request_of(frame);
  lc_arrow_column column = {asked->schema, (const lc_arrow_array *const[]){asked->column}, 1};
  if (!asked->schema->release || !asked->column->release)
    return lc_results(lc_fail(frame->error, "the column has been released"), 0);
  return lc_measure_arrow(frame->error, &column) ? lc_push_arrow_column(frame, &column) : LC_FAILED;
}

static int to_arrow(lc_frame *frame) {
  const lc_array *array = lc_get_array(frame, 1);
  lc_arrow_schema schema = {0};
  lc_arrow_array column = {0};
  if (array && lc_describe_as_arrow(array, true, "", &schema) &&
      lc_to_arrow(array, true, 0, lc_outward_shape(array).dim[0], &column)) {
    *request_of(frame)->schema = schema;
    *request_of(frame)->column = column;
    return 0;
  }
  LC_RELEASE_ARROW(&schema);
  LC_RELEASE_ARROW(&column);
  return LC_FAILED;
}

static int dispatch(lua_State *L) {
  request *asked = lua_touserdata(L, 2);
  lua_getfield(L, LUA_REGISTRYINDEX, LC_STATE_KEY);
  asked->state = lua_touserdata(L, -1);
  if (!asked->state) return luaL_error(L, "?");
  lua_getiuservalue(L, -1, LC_CORE_TABLE);
  lua_getfield(L, -1, asked->name);
  lua_insert(L, 1);
  lua_settop(L, 3);
  lua_call(L, 2, 1);
  return 1;
}

/* An index of 0 is none. */
static const char *perform(lua_State *L, request *asked, int index, int results) {
  if (!lua_checkstack(L, 3)) return "stack overflow";
  index = index ? lua_absindex(L, index) : 0;
  bool is_given = index != 0 && !lua_isnone(L, index);
  lua_pushcfunction(L, dispatch);
  if (is_given) lua_pushvalue(L, index);
  else lua_pushnil(L);
  lua_pushlightuserdata(L, asked);
  if (lua_pcall(L, 2, results, 0) == LUA_OK) return NULL;
  lc_state *state = asked->state;
  if (state)
    snprintf(state->host_message, sizeof state->host_message, "%s",
             lua_type(L, -1) == LUA_TSTRING ? lua_tostring(L, -1) : "the error is not a string");
  lua_pop(L, 1);
  return state ? state->host_message : "this state has not required \"cuda\"";
}

static const char *host_get(lua_State *L, int index, lua_cuda_array *array) {
  request asked = {"host_get"};
  const char *failure = perform(L, &asked, index, 0);
  if (!failure) *array = asked.array;
  return failure;
}

static const char *host_push_new(lua_State *L, lua_cuda_array *array) {
  request asked = {"host_push_new", *array};
  const char *failure = perform(L, &asked, 0, 1);
  if (!failure) *array = asked.array;
  return failure;
}

static const char *host_push_wrapped(lua_State *L, const lua_cuda_array *array,
                                     void (*release)(void *), void *argument) {
  return perform(L, &(request){"host_push_wrapped", *array, release, argument}, 0, 1);
}

static const char *host_stream(lua_State *L, const char *device, void **found) {
  request asked = {"host_stream", {.device = device}};
  const char *failure = perform(L, &asked, 0, 0);
  *found = asked.stream;
  return failure;
}

static const char *host_synchronize(lua_State *L) {
  return perform(L, &(request){"host_synchronize"}, 0, 0);
}

static const char *host_to_dlpack(lua_State *L, int index, void *theirs, lc_tensor **tensor) {
  request asked = {"host_to_dlpack", .stream = theirs};
  const char *failure = perform(L, &asked, index, 0);
  *tensor = asked.tensor;
  return failure;
}

static const char *host_from_dlpack(lua_State *L, lc_tensor *tensor, void *theirs) {
  return perform(L, &(request){"host_from_dlpack", .stream = theirs, .tensor = tensor}, 0, 1);
}

static const char *host_push_arrow(lua_State *L, const lc_arrow_schema *schema,
                                   const lc_arrow_array *column) {
  request asked = {"host_push_arrow", .schema = (lc_arrow_schema *)schema,
                   (lc_arrow_array *)column};
  return perform(L, &asked, 0, 1);
}

static const char *host_to_arrow(lua_State *L, int index, lc_arrow_schema *schema,
                                 lc_arrow_array *column) {
  return perform(L, &(request){"host_to_arrow", .schema = schema, column}, index, 0);
}

void lc_open_hosting(lua_State *L) {
  static const lua_cuda_api api = {
      LUA_CUDA_API_VERSION, host_get,       host_push_new,    host_push_wrapped, host_stream,
      host_synchronize,     host_to_dlpack, host_from_dlpack, host_push_arrow,   host_to_arrow};
#define FOR_HOSTS(name, type) \
  { "core.host_" #name "(a" type ", request: address)", name, true }
  static const lc_definition functions[] = {
      {":to_dlpack(a: dense)", to_dlpack, .hint = "streams are for lua_cuda.h"},
      {"cuda.from_dlpack(tensor: address)", from_dlpack, .hint = "streams are for lua_cuda.h"},
      FOR_HOSTS(get, ": dense"),
      FOR_HOSTS(push_new, ": any"),
      FOR_HOSTS(push_wrapped, ": any"),
      FOR_HOSTS(stream, ": any"),
      FOR_HOSTS(synchronize, ": any"),
      FOR_HOSTS(to_dlpack, ": dense"),
      FOR_HOSTS(from_dlpack, ": any"),
      FOR_HOSTS(read_arrow, ": any"),
      FOR_HOSTS(to_arrow, ": array"),
  };
  LC_DEFINE(L, functions);
  lua_pushlightuserdata(L, (void *)&api);
  lua_setfield(L, LUA_REGISTRYINDEX, LUA_CUDA_API_KEY);
}
