/* A program that lets a script work on its own buffer, and reads the results with no copy.

     cc host.c -I"$(luarocks show --rock-dir lua-cuda)/include" -I/usr/include/lua5.4 -llua5.4

   For a GPU, use nvcc and add -DWITH_CUDA. */
#include <lauxlib.h>
#include <lua_cuda.h>
#include <lualib.h>
#include <stdio.h>
#include <stdlib.h>

#define COUNT 4

static const char script[] = "samples:sub(samples:mean(), samples)\n"
                             "return (samples * samples):sum { keep = true }";

#ifdef WITH_CUDA
#include <cuda_runtime_api.h>
#define DEVICE "cuda"

/* Managed memory is within reach of both sides. */
static float *allocate(size_t bytes) {
  void *memory = NULL;
  cudaMallocManaged(&memory, bytes, cudaMemAttachGlobal);
  return memory;
}

static void give_back(void *memory) { cudaFree(memory); }

/* The result is on the GPU, where the host's own kernels could read it on the same stream. */
static void fetch(float *value, const void *result, void *stream) {
  cudaMemcpyAsync(value, result, sizeof *value, cudaMemcpyDeviceToHost, stream);
}
#else
#define DEVICE "cpu"

static float *allocate(size_t bytes) { return malloc(bytes); }
static void give_back(void *memory) { free(memory); }
static void fetch(float *value, const void *result, void *stream) {
  *value = *(const float *)result;
}
#endif

static void release(void *memory) {
  give_back(memory);
  puts("released");
}

static void check(const char *failure) {
  if (!failure) return;
  fprintf(stderr, "%s\n", failure);
  exit(EXIT_FAILURE);
}

static void run(lua_State *L, const char *chunk) {
  if (luaL_dostring(L, chunk)) check(lua_tostring(L, -1));
}

int main(void) {
  lua_State *L = luaL_newstate();
  luaL_openlibs(L);
  run(L, "cuda = require 'cuda'");
  const lua_cuda_api *cuda = lua_cuda_find(L);

  float *samples = allocate(COUNT * sizeof *samples), energy = 0;
  check(!cuda ? "lua-cuda is too old" : !samples ? "no memory" : NULL);
  for (int i = 0; i < COUNT; i++) samples[i] = (float)i;
  lua_cuda_array array = {samples, "float32", DEVICE, .ndim = 1, .shape = {COUNT}}, result;
  check(cuda->push_wrapped(L, &array, release, samples));
  lua_setglobal(L, "samples");

  run(L, script);

  void *stream;
  check(cuda->get(L, -1, &result));
  check(cuda->stream(L, result.device, &stream));
  fetch(&energy, result.data, stream);
  check(cuda->synchronize(L));
  printf("samples: %g %g %g %g\nenergy: %g\n", samples[0], samples[1], samples[2], samples[3],
         energy);
  lua_close(L);
  return EXIT_SUCCESS;
}
