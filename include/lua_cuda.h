/* lua-cuda's interface for programs that embed Lua, in C or C++. It needs no linking and no CUDA
   header: see docs/embedding.md.

   Each function returns null, or else a message that lasts until the next call for the same state.
   None raises an error, and one that fails leaves the stack as it was. */
#ifndef LUA_CUDA_H
#define LUA_CUDA_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#include <lua.h>

/* Later versions only add functions to the end of the table. */
#define LUA_CUDA_API_VERSION 2
#define LUA_CUDA_API_KEY "lua-cuda api"
#define LUA_CUDA_MAX_DIMS 8

struct DLManagedTensorVersioned;
struct ArrowSchema;
struct ArrowArray;

typedef struct {
  void *data;         /* of the first element; may be null if there is none */
  const char *dtype;  /* such as "float32" */
  const char *device; /* "cpu", "cuda" or "cuda:N"; a null that you give means the current one */
  int ndim;
  int readonly;
  int64_t shape[LUA_CUDA_MAX_DIMS];
  /* In elements. All 0 from you means row-major; from `get`, one element that is repeated. */
  int64_t strides[LUA_CUDA_MAX_DIMS];
} lua_cuda_array;

typedef struct {
  int version;

  /* Describes the dense array at `index`, and queues its pending work without waiting for it. The
     address holds for as long as the array does, and the strings until the state closes. */
  const char *(*get)(lua_State *L, int index, lua_cuda_array *array);
  /* Pushes a new array of that dtype, shape and device, and fills in the rest as `get` does. Its
     memory may still be in use by earlier work, so write to it on the stream. */
  const char *(*push_new)(lua_State *L, lua_cuda_array *array);
  /* Pushes an array over your memory. If that succeeds, `release(argument)` is called exactly once,
     after the last queued use. It may be null, and must not call into Lua. */
  const char *(*push_wrapped)(lua_State *L, const lua_cuda_array *array,
                              void (*release)(void *argument), void *argument);

  /* Queues the device's pending work, and gives the cudaStream_t that has it; null for the CPU. */
  const char *(*stream)(lua_State *L, const char *device, void **stream);
  /* As cuda.synchronize. */
  const char *(*synchronize)(lua_State *L);

  /* As their namesakes in Lua, but nothing waits on the host. Work that you then queue on `stream`
     comes after the export's, and the import's comes after what `stream` has now. */
  const char *(*to_dlpack)(lua_State *L, int index, void *stream,
                           struct DLManagedTensorVersioned **tensor);
  const char *(*from_dlpack)(lua_State *L, struct DLManagedTensorVersioned *tensor, void *stream);

  /* Pushes a copy, on the current device, of a column of Arrow's C data interface: numbers, or
     lists of them. The column stays yours. */
  const char *(*push_arrow)(lua_State *L, const struct ArrowSchema *schema,
                            const struct ArrowArray *array);
  /* Copies the dense or jagged array at `index` to the host, and waits for that. You release both,
     on any thread. */
  const char *(*to_arrow)(lua_State *L, int index, struct ArrowSchema *schema,
                          struct ArrowArray *array);
} lua_cuda_api;

/* Null until the state has required "cuda", and for a module that is older than this header. */
static inline const lua_cuda_api *lua_cuda_find(lua_State *L) {
  lua_getfield(L, LUA_REGISTRYINDEX, LUA_CUDA_API_KEY);
  const lua_cuda_api *api = (const lua_cuda_api *)lua_touserdata(L, -1);
  lua_pop(L, 1);
  return api && api->version >= LUA_CUDA_API_VERSION ? api : NULL;
}

#ifdef __cplusplus
}
#endif

#endif
