#include "cuda/jit/program_cache.h"

#include "base/list.h"
#include "cuda/jit/compiler.h"

#define BUCKETS 512
#define MOST_COLD 4096
#define MOST_WORKERS 8
/* A large program is compiled for its exact shape, unless it has had more than so many. It is then
   compiled for all, and again for each that takes so long. */
#define FEW_SHAPES 4
#define SECONDS_FOR_A_SHAPE 0.05
#define LARGE_IN_SPECS 256
#define SECONDS_BETWEEN_POLLS 0.001

/* One that fails to compile or to load is settled too, and stays interpreted. */
typedef enum { UNSEEN, SEEN_ONCE, QUEUED, COMPILING, SETTLED } stage;

struct lc_cached_program {
  lc_cached_program *next;
  lc_link in_queue;
  double seconds;
  void *code, *for_any_shape;
  int shapes; /* that it has had, or if it is exact, how many there were with it */
  stage stage;
  bool is_pinned;
  size_t bytes;
  _Alignas(lc_program_key) char key[];
};

typedef struct {
  lc_cached_program *program; /* null while it is idle */
  lc_worker_process process;
} worker;

struct lc_program_cache {
  lc_backend_env *env;
  int capability;
  lc_image_loader *load;
  void *device;
  lc_cached_program *buckets[BUCKETS];
  int added; /* since the cold ones were last dropped */
  lc_link queue;
  double next_poll;
  int worker_count;
  worker workers[MOST_WORKERS];
};

/* One core is left to the script. */
lc_program_cache *lc_program_cache_new(lc_backend_env *env, int capability, lc_image_loader *load,
                                       void *device) {
  lc_program_cache *cache = lc_new(env->error, 1, sizeof *cache);
  if (!cache) return NULL;
  *cache = (lc_program_cache){env, capability, load, device};
  cache->worker_count = (int)lc_min(lc_max(lc_count_cores() - 1, 1), MOST_WORKERS);
  lc_list_init(&cache->queue);
  return cache;
}

/* All of them, or with no `unload`, the cold ones. */
static void drop_programs(lc_program_cache *cache, void (*unload)(void *)) {
  for (lc_cached_program **bucket = cache->buckets; bucket < cache->buckets + BUCKETS; bucket++) {
    for (lc_cached_program **link = bucket, *program; (program = *link);) {
      if (!unload && (program->stage > QUEUED || program->is_pinned)) {
        link = &program->next;
        continue;
      }
      *link = program->next;
      lc_list_remove(&program->in_queue);
      if (unload && program->code) unload(program->code);
      free(program);
    }
  }
  cache->added = 0;
}

void lc_program_cache_close(lc_program_cache *cache, void (*unload)(void *code)) {
  if (!cache) return;
  for (worker *each = cache->workers; each < cache->workers + cache->worker_count; each++)
    if (each->program) lc_release_worker(&each->process);
  drop_programs(cache, unload);
  free(cache);
}

static lc_cached_program *find(lc_program_cache *cache, const lc_program_key *key) {
  size_t bytes = lc_program_key_bytes(key);
  uint32_t hash = 0, word;
  for (size_t at = 0; at < bytes; at += sizeof word)
    hash = hash * 31 + *(uint32_t *)memcpy(&word, (const char *)key + at, sizeof word);
  lc_cached_program **bucket = &cache->buckets[(hash * 0x9e3779b9U >> 16) % BUCKETS];
  for (lc_cached_program *program = *bucket; program; program = program->next)
    if (program->bytes == bytes && memcmp(program->key, key, bytes) == 0) return program;

  lc_cached_program *program = lc_new(cache->env->error, 1, sizeof *program + bytes);
  if (!program) return NULL;
  cache->added++;
  program->next = *bucket;
  program->bytes = bytes;
  lc_list_init(&program->in_queue);
  memcpy(program->key, key, bytes);
  return *bucket = program;
}

lc_cached_program *lc_find_program(lc_program_cache *cache, const lc_job *job, double seconds) {
  lc_program_key key;
  if (cache->added > MOST_COLD) drop_programs(cache, NULL);
  lc_program_key_of(&key, job);
  key.folds_in_pairs = cache->env->is_slow_at_doubles;
  lc_cached_program *general = find(cache, &key), *exact;
  double large = *cache->env->mode == LC_COMPILED ? LARGE_IN_SPECS : LC_LARGE_PROGRAM;
  if (!general || lc_elements_of(job) < large || !lc_gains_by_being_exact(job)) return general;
  lc_make_exact(&key, job);
  if (!(exact = find(cache, &key))) return NULL;
  if (exact->shapes == 0) exact->shapes = general->shapes += general->shapes <= FEW_SHAPES;
  exact->for_any_shape = general->code;
  if (exact->shapes <= FEW_SHAPES || (general->code && exact->seconds > SECONDS_FOR_A_SHAPE))
    return exact;
  exact->seconds += seconds;
  return general;
}

void lc_pin_program(lc_cached_program *program) { program->is_pinned = true; }

void *lc_code_of(const lc_cached_program *program) {
  return program->code ? program->code : program->for_any_shape;
}

bool lc_is_on_its_way(const lc_cached_program *program) {
  return program->stage == QUEUED || program->stage == COMPILING;
}

static const lc_program_key *key_of(const lc_cached_program *program) {
  return (const lc_program_key *)program->key;
}

/* Closes the binary, which may be empty. */
static bool load(lc_program_cache *cache, lc_cached_program *program, lc_binary *binary) {
  if (binary->image) program->code = cache->load(cache->device, binary->image, key_of(program));
  lc_binary_close(binary);
  if (!program->code) return false;
  cache->env->compilations++;
  program->stage = SETTLED;
  return true;
}

static void look_on_disk(lc_program_cache *cache, lc_cached_program *program) {
  lc_binary binary = {0};
  lc_find_compiled(cache->env->error, cache->capability, key_of(program), &binary);
  program->stage = SEEN_ONCE;
  load(cache, program, &binary);
}

static void start(lc_program_cache *cache, worker *idle, lc_cached_program *program) {
  lc_list_leave(&program->in_queue);
  bool ok =
      lc_start_compiling(cache->env->error, cache->capability, key_of(program), &idle->process);
  program->stage = ok ? COMPILING : SETTLED;
  idle->program = ok ? program : NULL;
}

static void finish(lc_program_cache *cache, worker *busy) {
  lc_binary binary = {0};
  lc_finish_compiling(cache->env->error, &busy->process, &binary);
  busy->program->stage = SETTLED;
  load(cache, busy->program, &binary);
  busy->program = NULL;
}

static lc_cached_program *costliest(lc_link *queue) {
  lc_cached_program *best = NULL;
  for (lc_link *link = queue->next; link != queue; link = link->next) {
    lc_cached_program *program = LC_MEMBER(lc_cached_program, in_queue, link);
    if (!best || program->seconds >= best->seconds) best = program;
  }
  return best;
}

/* One worker starts at a time, so that the rest of a loop's step can join the queue meanwhile. */
static void poll_workers(lc_program_cache *cache) {
  if (lc_seconds() < cache->next_poll) return;
  worker *idle = NULL;
  for (worker *each = cache->workers; each < cache->workers + cache->worker_count; each++) {
    if (each->program && lc_has_replied(&each->process)) finish(cache, each);
    if (!each->program) idle = each;
  }
  lc_cached_program *next = idle ? costliest(&cache->queue) : NULL;
  if (next) start(cache, idle, next);
  cache->next_poll = lc_seconds() + SECONDS_BETWEEN_POLLS;
}

void *lc_count_run(lc_program_cache *cache, lc_cached_program *program, double seconds) {
  if (program->stage == SETTLED) return lc_code_of(program);
  program->seconds += seconds;
  if (program->stage == UNSEEN) {
    look_on_disk(cache, program);
    return lc_code_of(program);
  }
  if (program->stage == SEEN_ONCE) {
    if (lc_list_empty(&cache->queue)) cache->next_poll = lc_seconds() + SECONDS_BETWEEN_POLLS;
    lc_list_push(&cache->queue, &program->in_queue);
    program->stage = QUEUED;
  }
  poll_workers(cache);
  return lc_code_of(program);
}

void *lc_compile_now(lc_program_cache *cache, lc_cached_program *program) {
  worker *first = cache->workers;
  for (worker *each = first; each < first + cache->worker_count; each++)
    if (each->program) finish(cache, each);
  if (program->stage == UNSEEN) look_on_disk(cache, program);
  if (!program->code) start(cache, first, program);
  if (first->program) finish(cache, first);
  return program->code;
}
