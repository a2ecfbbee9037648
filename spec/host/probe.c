/* A module that gives the specs what a host program has: lua_cuda.h, and DLPack's deleters. Each of
   the header's functions gives its results, or nil and its message. Addresses are integers. */
#include <lauxlib.h>
#include <lua_cuda.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// NOLINTBEGIN(performance-no-int-to-ptr)
static void *to_address(lua_State *L, int index) {
  return lua_isinteger(L, index) ? (void *)(uintptr_t)lua_tointeger(L, index)
                                 : lua_touserdata(L, index);
}
// NOLINTEND(performance-no-int-to-ptr)

static int give(lua_State *L, const char *failure, int count) {
  if (!failure) return count;
  lua_pushnil(L);
  lua_pushstring(L, failure);
  return 2;
}

static void read_list(lua_State *L, const char *key, int64_t *list) {
  if (lua_getfield(L, 1, key) != LUA_TTABLE) return;
  for (int d = 0; d < LUA_CUDA_MAX_DIMS; d++, lua_pop(L, 1)) {
    lua_rawgeti(L, -1, d + 1);
    list[d] = lua_tointeger(L, -1);
  }
}

static lua_cuda_array read_description(lua_State *L) {
  static const char *const keys[] = {"data", "dtype", "device", "readonly", "shape"};
  lua_settop(L, 1);
  for (int i = 0; i < 5; i++) lua_getfield(L, 1, keys[i]);
  lua_cuda_array array = {to_address(L, 2), lua_tostring(L, 3), lua_tostring(L, 4),
                          (int)lua_rawlen(L, 6), lua_toboolean(L, 5)};
  read_list(L, "shape", array.shape);
  read_list(L, "strides", array.strides);
  return array;
}

static void set_list(lua_State *L, const char *key, const int64_t *list, int count) {
  lua_newtable(L);
  for (int d = 0; d < count; d++) {
    lua_pushinteger(L, list[d]);
    lua_rawseti(L, -2, d + 1);
  }
  lua_setfield(L, -2, key);
}

static void push_description(lua_State *L, const lua_cuda_array *array) {
  lua_newtable(L);
  lua_pushinteger(L, (lua_Integer)(uintptr_t)array->data);
  lua_setfield(L, -2, "data");
  lua_pushstring(L, array->dtype);
  lua_setfield(L, -2, "dtype");
  lua_pushstring(L, array->device);
  lua_setfield(L, -2, "device");
  lua_pushboolean(L, array->readonly);
  lua_setfield(L, -2, "readonly");
  set_list(L, "shape", array->shape, array->ndim);
  set_list(L, "strides", array->strides, array->ndim);
}

static int get(lua_State *L) {
  lua_cuda_array array = {0};
  const char *failure = lua_cuda_find(L)->get(L, -1, &array);
  push_description(L, &array);
  return give(L, failure, 1);
}

static int push_new(lua_State *L) {
  lua_cuda_array array = read_description(L);
  const char *failure = lua_cuda_find(L)->push_new(L, &array);
  if (!failure) push_description(L, &array);
  return give(L, failure, 2);
}

static atomic_int releases;

static void count_release(void *argument) { releases++; }
static void print_release(void *data) { printf("released %g\n", *(double *)data); }

/* With `prints`, the release shows the first value, which the host must be able to read. */
static int push_wrapped(lua_State *L) {
  lua_cuda_array array = read_description(L);
  void (*release)(void *) = lua_getfield(L, 1, "prints") ? print_release : count_release;
  return give(L, lua_cuda_find(L)->push_wrapped(L, &array, release, array.data), 1);
}

static int stream(lua_State *L) {
  void *found;
  const char *failure = lua_cuda_find(L)->stream(L, lua_tostring(L, 1), &found);
  lua_pushinteger(L, (lua_Integer)(uintptr_t)found);
  return give(L, failure, 1);
}

static int synchronize(lua_State *L) { return give(L, lua_cuda_find(L)->synchronize(L), 0); }

static int to_dlpack(lua_State *L) {
  struct DLManagedTensorVersioned *tensor;
  const char *failure = lua_cuda_find(L)->to_dlpack(L, 1, NULL, &tensor);
  lua_pushlightuserdata(L, tensor);
  return give(L, failure, 1);
}

static int from_dlpack(lua_State *L) {
  return give(L, lua_cuda_find(L)->from_dlpack(L, lua_touserdata(L, 1), NULL), 1);
}

/* As Arrow's C data interface has them. */
struct ArrowSchema {
  const char *format, *name, *metadata;
  int64_t flags, n_children;
  struct ArrowSchema **children, *dictionary;
  void (*release)(struct ArrowSchema *);
  void *private_data;
};

struct ArrowArray {
  int64_t length, null_count, offset, n_buffers, n_children;
  const void **buffers;
  struct ArrowArray **children, *dictionary;
  void (*release)(struct ArrowArray *);
  void *private_data;
};

/* (array, rows to leave out, validity bits?): out and in again. Gives the formats too. */
static int through_arrow(lua_State *L) {
  struct ArrowSchema schema;
  struct ArrowArray array;
  const lua_cuda_api *api = lua_cuda_find(L);
  const char *failure = api->to_arrow(L, 1, &schema, &array), *bits = lua_tostring(L, 3);
  if (failure) return give(L, failure, 0);
  struct ArrowArray part = array;
  const void *buffers[2] = {bits, array.n_buffers > 1 ? array.buffers[1] : NULL};
  part.offset += lua_tointeger(L, 2);
  part.length -= lua_tointeger(L, 2);
  if (bits) part.buffers = buffers, part.null_count = -1;
  failure = api->push_arrow(L, &schema, &part);
  char formats[128] = "";
  for (const struct ArrowSchema *node = &schema; node;
       node = node->n_children ? node->children[0] : NULL)
    snprintf(formats + strlen(formats), sizeof formats - strlen(formats), " %s", node->format);
  schema.release(&schema);
  array.release(&array);
  lua_pushstring(L, formats + 1);
  return give(L, failure, 2);
}

/* The start of a DLManagedTensorVersioned. */
typedef struct tensor {
  uint32_t version[2];
  void *manager;
  void (*deleter)(struct tensor *);
} tensor;

static void *run_deleter(void *given) {
  ((tensor *)given)->deleter(given);
  return NULL;
}

#define MOST_THREADS 8

/* (tensors): each on a thread of its own, all at once, while the function that follows them
   runs. */
static int delete_all(lua_State *L) {
  pthread_t threads[MOST_THREADS];
  int count = 0;
  for (; lua_islightuserdata(L, count + 1) && count < MOST_THREADS; count++)
    if (pthread_create(&threads[count], NULL, run_deleter, lua_touserdata(L, count + 1))) abort();
  if (lua_isfunction(L, -1)) lua_call(L, 0, 0);
  while (count > 0) pthread_join(threads[--count], NULL);
  return 0;
}

static void delete_late(int status, void *given) {
  run_deleter(given);
  puts("deleted");
}

static int delete_at_exit(lua_State *L) { return on_exit(delete_late, lua_touserdata(L, 1)); }

static void delete_copy(tensor *copy) {
  releases++;
  free(copy);
}

/* (bytes): a tensor, whose deleter counts as a release. */
static int new_tensor(lua_State *L) {
  size_t size;
  const char *bytes = luaL_checklstring(L, 1, &size);
  tensor *copy = malloc(size);
  if (!copy) abort();
  memcpy(copy, bytes, size);
  copy->deleter = delete_copy;
  lua_pushlightuserdata(L, copy);
  return 1;
}

/* (address, count) */
static int read_bytes(lua_State *L) {
  lua_pushlstring(L, to_address(L, 1), (size_t)luaL_checkinteger(L, 2));
  return 1;
}

/* How many there have been since the last call. */
static int count_releases(lua_State *L) {
  lua_pushinteger(L, atomic_exchange(&releases, 0));
  return 1;
}

/* The address of eight float64 that outlive the state. */
static int buffer(lua_State *L) {
  static double values[8];
  lua_pushinteger(L, (lua_Integer)(uintptr_t)values);
  return 1;
}

static int is_found(lua_State *L) {
  lua_pushboolean(L, lua_cuda_find(L) != NULL);
  return 1;
}

__attribute__((visibility("default"))) int luaopen_probe(lua_State *L) {
  static const luaL_Reg functions[] = {{"get", get},
                                       {"push_new", push_new},
                                       {"push_wrapped", push_wrapped},
                                       {"stream", stream},
                                       {"synchronize", synchronize},
                                       {"to_dlpack", to_dlpack},
                                       {"from_dlpack", from_dlpack},
                                       {"through_arrow", through_arrow},
                                       {"delete", delete_all},
                                       {"delete_at_exit", delete_at_exit},
                                       {"tensor", new_tensor},
                                       {"read", read_bytes},
                                       {"releases", count_releases},
                                       {"buffer", buffer},
                                       {"is_found", is_found},
                                       {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
