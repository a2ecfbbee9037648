/* A program that embeds Lua, for the specs that need more than one state, thread or process.

     host states COUNT CHUNK       runs the chunk in one state after another, then prints how many
                                   KiB the process grew after the first tenth of them
     host threads COUNT CHUNK      runs it in that many states at once
     host fork BEFORE CHILD AFTER  runs three chunks in one state, the second in a forked child
     host context CHUNK            runs it in a CUDA context of the host's own, and prints whether
                                   that is still current before and after the state closes

   A chunk gets the number of its state as `...`. Every state is closed. */
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier): for pthread_setattr_default_np
#include <dlfcn.h>
#include <lauxlib.h>
#include <lua.h>
#include <lualib.h>
#include <malloc.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_THREADS 16

typedef struct {
  const char *chunk;
  long number;
  bool ok;
} job;

static bool run(lua_State *L, const char *chunk, long number) {
  int status = luaL_loadstring(L, chunk);
  if (status == LUA_OK) {
    lua_pushinteger(L, number);
    status = lua_pcall(L, 1, 0, 0);
  }
  if (status != LUA_OK) fprintf(stderr, "%s\n", luaL_tolstring(L, -1, NULL));
  return status == LUA_OK;
}

static lua_State *open_state(void) {
  lua_State *L = luaL_newstate();
  if (!L) return NULL;
  luaL_openlibs(L);
  if (run(L, "cuda = require 'cuda'", 0)) return L;
  lua_close(L);
  return NULL;
}

static void *run_job(void *argument) {
  job *work = argument;
  lua_State *L = open_state();
  work->ok = L && run(L, work->chunk, work->number);
  if (L) lua_close(L);
  return NULL;
}

/* Negative if it cannot be read. */
static long resident_kib(void) {
  malloc_trim(0); /* Freed pages that malloc keeps come and go by megabytes. */
  FILE *file = fopen("/proc/self/status", "r");
  if (!file) return -1;
  long kib = -1;
  char line[256];
  while (fgets(line, sizeof line, file))
    if (strncmp(line, "VmRSS:", 6) == 0) kib = strtol(line + 6, NULL, 10);
  fclose(file);
  return kib;
}

static bool in_turn(long count, const char *chunk) {
  long settled = -1;
  for (long i = 0; i < count; i++) {
    job work = {chunk, i + 1, false};
    run_job(&work);
    if (!work.ok) return false;
    if (i == count / 10) settled = resident_kib();
  }
  printf("%ld\n", resident_kib() - settled);
  return settled >= 0;
}

static bool at_once(long count, const char *chunk) {
  pthread_t threads[MAX_THREADS];
  job jobs[MAX_THREADS];
  long started = 0;
  for (; started < count && started < MAX_THREADS; started++) {
    jobs[started] = (job){chunk, started + 1, false};
    if (pthread_create(&threads[started], NULL, run_job, &jobs[started]) != 0) break;
  }
  bool ok = started == count;
  for (long i = 0; i < started; i++) ok = pthread_join(threads[i], NULL) == 0 && jobs[i].ok && ok;
  return ok;
}

/* ThreadSanitizer would take a new thread on one of the parent's stacks for a duplicate. */
static void outgrow_old_stacks(void) {
  pthread_attr_t usual;
  size_t size;
  pthread_getattr_default_np(&usual);
  pthread_attr_getstacksize(&usual, &size);
  pthread_attr_setstacksize(&usual, 2 * size);
  pthread_setattr_default_np(&usual);
  pthread_attr_destroy(&usual);
}

static bool run_in_child(lua_State *L, const char *chunk) {
  fflush(NULL);
  pid_t child = fork();
  if (child == 0) {
    outgrow_old_stacks();
    bool ok = run(L, chunk, 1);
    lua_close(L);
    fflush(NULL);
    _exit(ok ? EXIT_SUCCESS : EXIT_FAILURE);
  }
  int status = 0;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

static bool across_fork(char **chunks) {
  lua_State *L = open_state();
  if (!L) return false;
  bool ok = run(L, chunks[0], 1) && run_in_child(L, chunks[1]) && run(L, chunks[2], 1);
  lua_close(L);
  return ok;
}

/* The types are cuda.h's, which need not be installed. */
static bool in_own_context(const char *chunk) {
  void *driver = dlopen("libcuda.so.1", RTLD_LAZY), *own = NULL, *open = NULL, *closed = NULL;
  if (!driver) return false;
  int (*init)(unsigned) = __extension__(__typeof__(init)) dlsym(driver, "cuInit");
  int (*create)(void **, unsigned, int) =
      __extension__(__typeof__(create)) dlsym(driver, "cuCtxCreate_v2");
  int (*current)(void **) = __extension__(__typeof__(current)) dlsym(driver, "cuCtxGetCurrent");
  lua_State *L = init(0) == 0 && create(&own, 0, 0) == 0 ? open_state() : NULL;
  if (!L) return false;
  bool ok = run(L, chunk, 1) && current(&open) == 0;
  lua_close(L);
  ok = ok && current(&closed) == 0;
  printf("%s, %s\n", open == own ? "kept" : "changed", closed == own ? "kept" : "changed");
  return ok;
}

int main(int argc, char **argv) {
  bool ok = false;
  if (argc == 4 && strcmp(argv[1], "states") == 0) ok = in_turn(strtol(argv[2], NULL, 10), argv[3]);
  else if (argc == 4 && strcmp(argv[1], "threads") == 0)
    ok = at_once(strtol(argv[2], NULL, 10), argv[3]);
  else if (argc == 5 && strcmp(argv[1], "fork") == 0) ok = across_fork(argv + 2);
  else if (argc == 3 && strcmp(argv[1], "context") == 0) ok = in_own_context(argv[2]);
  else
    fputs("usage: host states|threads COUNT CHUNK | fork BEFORE CHILD AFTER | context CHUNK\n",
          stderr);
  return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
