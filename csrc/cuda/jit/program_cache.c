#include "cuda/jit/program_cache.h"

#include "cuda/jit/codegen.h"
#include "cuda/jit/compile_thread.h"

/* Compiling takes another core about ten times as long, and may hold up the process's exit. */
#define WORTH_COMPILING 0.03
#define PERCENT_FOR_TILES 40
#define BUCKETS 512
#define MOST_COLD 4096

struct lc_cached_program {
  lc_cached_program *next;
  double seconds;
  lc_loaded *code;
  bool tried, kept;
  size_t bytes;
  _Alignas(lc_program_key) char key[];
};

typedef struct lc_program_cache {
  lc_cached_program *buckets[BUCKETS];
  int added; /* since the cold ones were last dropped */
  lc_cached_program *compiling;
  lc_background background;
} lc_program_cache;

bool lc_open_program_cache(lc_gpu *gpu) {
  return (gpu->cache = lc_new(gpu->error, 1, sizeof *gpu->cache)) != NULL;
}

static void drop_programs(lc_program_cache *cache, bool all, bool unload) {
  for (lc_cached_program **bucket = cache->buckets; bucket < cache->buckets + BUCKETS; bucket++) {
    for (lc_cached_program **link = bucket, *program; (program = *link);) {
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
  cache->added = 0;
}

void lc_close_program_cache(lc_gpu *gpu, bool unload) {
  lc_program_cache *cache = gpu->cache;
  if (!cache) return;
  if (cache->background.busy) free(lc_collect_compiled(&cache->background));
  drop_programs(cache, true, unload);
  free(cache);
  gpu->cache = NULL;
}

lc_cached_program *lc_find_program(lc_gpu *gpu, const lc_job *job) {
  lc_program_cache *cache = gpu->cache;
  lc_program_key key;
  lc_program_key_of(&key, job);
  size_t bytes = lc_program_key_bytes(&key);
  uint32_t hash = 0, word;
  for (size_t at = 0; at < bytes; at += sizeof word)
    hash = hash * 31 + *(uint32_t *)memcpy(&word, (char *)&key + at, sizeof word);
  lc_cached_program **bucket = &cache->buckets[(hash * 0x9e3779b9U >> 16) % BUCKETS];
  for (lc_cached_program *program = *bucket; program; program = program->next)
    if (program->bytes == bytes && memcmp(program->key, &key, bytes) == 0) return program;

  if (++cache->added > MOST_COLD) drop_programs(cache, false, false);
  lc_cached_program *program = lc_new(gpu->error, 1, sizeof *program + bytes);
  if (!program) return NULL;
  program->next = *bucket;
  program->bytes = bytes;
  memcpy(program->key, &key, bytes);
  return *bucket = program;
}

/* A program that fails to compile or to load stays interpreted. */
static void take_over(lc_gpu *gpu, lc_cached_program *program, char *image) {
  program->code = image ? lc_load_image(gpu, image, LC_PROGRAM_KERNEL) : NULL;
  /* Tiles would take nearly all that shared memory and the nearest cache have between them. */
  if (program->code && lc_gathers_in_tiles((const lc_program_key *)program->key))
    cudaFuncSetAttribute(program->code->kernel, cudaFuncAttributePreferredSharedMemoryCarveout,
                         PERCENT_FOR_TILES);
  gpu->env->compilations += program->code != NULL;
  program->seconds = -INFINITY;
  free(image);
}

bool lc_is_due(const lc_cached_program *program) { return program->seconds >= WORTH_COMPILING; }

void lc_pin_program(lc_cached_program *program) { program->kept = true; }

/* There is no queue: a program that finds the compiler busy asks again when it next runs. */
const lc_loaded *lc_count_run(lc_gpu *gpu, lc_cached_program *program, double seconds) {
  lc_program_cache *cache = gpu->cache;
  lc_background *background = &cache->background;
  if (program->code || gpu->capturing) return program->code;
  if (background->busy && atomic_load(&background->done))
    take_over(gpu, cache->compiling, lc_collect_compiled(background));
  program->seconds += seconds;
  if (lc_is_due(program) && !program->tried && !background->busy) {
    program->tried = true;
    cache->compiling = program;
    if (!lc_start_compiling(background, gpu->capability, (const lc_program_key *)program->key))
      take_over(gpu, program, NULL);
  }
  return program->code;
}

const lc_loaded *lc_compile_now(lc_gpu *gpu, lc_cached_program *program) {
  lc_program_cache *cache = gpu->cache;
  if (cache->background.busy)
    take_over(gpu, cache->compiling, lc_collect_compiled(&cache->background));
  program->tried = true;
  if (!program->code)
    take_over(
        gpu, program,
        lc_compile_program(gpu->error, gpu->capability, (const lc_program_key *)program->key));
  return program->code;
}
