#include "cuda/jit/program_cache.h"

#include "cuda/jit/codegen.h"
#include "cuda/jit/compile_thread.h"

/* Compiling takes another core about ten times as long, and may hold up the process's exit. */
#define WORTH_COMPILING 0.03
#define PERCENT_FOR_TILES 40
#define BUCKETS 512
#define MOST_COLD 4096

struct lc_hot {
  lc_hot *next;
  double seconds;
  lc_loaded *code;
  bool tried, kept;
  size_t bytes;
  _Alignas(lc_recipe) char recipe[];
};

typedef struct lc_heat {
  lc_hot *buckets[BUCKETS];
  int added; /* since the cold ones were last dropped */
  lc_hot *compiling;
  lc_background background;
} lc_heat;

bool lc_open_heat(lc_gpu *gpu) {
  return (gpu->heat = lc_new(gpu->error, 1, sizeof *gpu->heat)) != NULL;
}

static void drop_programs(lc_heat *heat, bool all, bool unload) {
  for (lc_hot **bucket = heat->buckets; bucket < heat->buckets + BUCKETS; bucket++) {
    for (lc_hot **link = bucket, *program; (program = *link);) {
      if (!all && (program->tried || program->kept)) {
        link = &program->next;
        continue;
      }
      *link = program->next;
      if (program->code && unload) lc_unload(program->code);
      else free(program->code);
      free(program);
    }
  }
  heat->added = 0;
}

void lc_close_heat(lc_gpu *gpu, bool unload) {
  lc_heat *heat = gpu->heat;
  if (!heat) return;
  if (heat->background.busy) free(lc_collect_compiled(&heat->background));
  drop_programs(heat, true, unload);
  free(heat);
  gpu->heat = NULL;
}

lc_hot *lc_find_hot(lc_gpu *gpu, const lc_job *job) {
  lc_heat *heat = gpu->heat;
  lc_recipe recipe;
  lc_recipe_of(&recipe, job);
  size_t bytes = lc_recipe_bytes(&recipe);
  uint32_t hash = 0, word;
  for (size_t at = 0; at < bytes; at += sizeof word)
    hash = hash * 31 + *(uint32_t *)memcpy(&word, (char *)&recipe + at, sizeof word);
  lc_hot **bucket = &heat->buckets[(hash * 0x9e3779b9U >> 16) % BUCKETS];
  for (lc_hot *program = *bucket; program; program = program->next)
    if (program->bytes == bytes && memcmp(program->recipe, &recipe, bytes) == 0) return program;

  if (++heat->added > MOST_COLD) drop_programs(heat, false, false);
  lc_hot *program = lc_new(gpu->error, 1, sizeof *program + bytes);
  if (!program) return NULL;
  program->next = *bucket;
  program->bytes = bytes;
  memcpy(program->recipe, &recipe, bytes);
  return *bucket = program;
}

/* A program that fails to compile or to load stays interpreted. */
static void take_over(lc_gpu *gpu, lc_hot *program, char *image) {
  program->code = image ? lc_load_image(gpu, image, LC_PROGRAM_KERNEL) : NULL;
  /* Tiles would take nearly all that shared memory and the nearest cache have between them. */
  if (program->code && lc_gathers_in_tiles((const lc_recipe *)program->recipe))
    cudaFuncSetAttribute(program->code->kernel, cudaFuncAttributePreferredSharedMemoryCarveout,
                         PERCENT_FOR_TILES);
  gpu->desk->compilations += program->code != NULL;
  program->seconds = -INFINITY;
  free(image);
}

bool lc_is_due(const lc_hot *program) { return program->seconds >= WORTH_COMPILING; }

void lc_keep_hot(lc_hot *program) { program->kept = true; }

/* There is no queue: a program that finds the compiler busy asks again when it next runs. */
const lc_loaded *lc_warm(lc_gpu *gpu, lc_hot *program, double seconds) {
  lc_heat *heat = gpu->heat;
  lc_background *background = &heat->background;
  if (program->code || gpu->capturing) return program->code;
  if (background->busy && atomic_load(&background->done))
    take_over(gpu, heat->compiling, lc_collect_compiled(background));
  program->seconds += seconds;
  if (lc_is_due(program) && !program->tried && !background->busy) {
    program->tried = true;
    heat->compiling = program;
    if (!lc_start_compiling(background, gpu->capability, (const lc_recipe *)program->recipe))
      take_over(gpu, program, NULL);
  }
  return program->code;
}

const lc_loaded *lc_compile_now(lc_gpu *gpu, lc_hot *program) {
  lc_heat *heat = gpu->heat;
  if (heat->background.busy)
    take_over(gpu, heat->compiling, lc_collect_compiled(&heat->background));
  program->tried = true;
  if (!program->code)
    take_over(gpu, program,
              lc_compile_recipe(gpu->error, gpu->capability, (const lc_recipe *)program->recipe));
  return program->code;
}
