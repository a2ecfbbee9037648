/* Code that is made at run time: compiled programs, users' kernels and captured graphs. The GPU's
   context is current in all of these. */
#ifndef LC_LOADED_CODE_H
#define LC_LOADED_CODE_H

#include "cuda/jit/program_cache.h"
#include "cuda/runtime/gpu.h"

#define LC_MOST_INTERPRETED 64

/* A program that a graph interprets, and about how long that takes in each replay. */
typedef struct {
  struct lc_cached_program *program;
  double seconds;
} lc_interpreted_program;

typedef struct lc_loaded {
  cudaLibrary_t library;
  cudaKernel_t kernel;
  unsigned max_threads;
  size_t shared_allowed, max_shared; /* dynamic shared memory: as set, and as it could be */
  cudaGraphExec_t graph;
  bool may_print; /* the graph has a user's kernel */
  const lc_command *commands;
  size_t command_count;
  lc_interpreted_program interpreted[LC_MOST_INTERPRETED];
  int interpreted_count;
} lc_loaded;

lc_image_loader lc_load_program;
lc_loaded *lc_load_module(lc_gpu *gpu, const lc_source *source, const lc_binary *binary);
lc_loaded *lc_find_kernel(lc_gpu *gpu, const lc_loaded *module, const char *symbol);
char *lc_find_variable(lc_gpu *gpu, const lc_loaded *module, const char *symbol);
void lc_unload(void *loaded);

bool lc_launch_kernel(lc_gpu *gpu, const lc_command *command);
bool lc_launch_loop(lc_gpu *gpu, const lc_command *command);

#endif
