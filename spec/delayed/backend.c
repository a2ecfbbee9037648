#include <stdlib.h>
#include <string.h>

#include "cpu/interpreter/tile.h"
#include "cuda/interpreter/job.h"
#include "delayed.h"

#ifdef LC_WITH_CUDA
#include "cuda/jit/compiler.h"
#include "cuda/jit/program_cache.h"
#endif

#define MEMORY ((size_t)1 << 30)
#define POISONED_BYTES ((size_t)1 << 20)
#define HEADER 256 /* keeps a block's size in front of it, and the block aligned */

typedef struct held {
  struct held *next;
  lc_command command;
  lc_operand parts[];
} held;

typedef struct {
  held *first, *last;
} queue;

typedef struct {
  lc_error *error;
  lc_backend_env *env, unseen; /* the CPU counts a command only when it gets to run it */
  void *cpu;
  queue waiting;
  int fences[LC_FENCE_COUNT]; /* how many of each are waiting */
  size_t used;
  int ordinal;
  bool has_lost_rank;
  int64_t given, done; /* commands, each of which takes a second by the profiler's clock */
#ifdef LC_WITH_CUDA
  lc_program_cache *programs;
#endif
} device;

static int capability(int ordinal) {
  return delayed.capability ? delayed.capability : LC_OLDEST_CAPABILITY;
}

/* The most that a block can have, on an H100 and on the desktop GPUs of each generation. */
static int shared_bytes(void) {
  return (capability(0) == 90 ? 227 : capability(0) > 75 ? 99 : 64) << 10;
}

static bool inject(lc_error *error) {
  return delayed_should_fail() && !lc_fail(error, "injected failure");
}

static bool is_crowded(const device *self) {
  return delayed.driver_bytes > 0 && self->used + delayed.driver_bytes > MEMORY;
}

static void hold(queue *list, const lc_command *command) {
  held *copy = delayed_new(sizeof *copy + lc_parts_bytes(command));
  copy->command = lc_copy_command(command, copy->parts);
  *(list->first ? &list->last->next : &list->first) = copy;
  list->last = copy;
}

static void run(device *self, const lc_command *command) {
  const queue *graph = command->code;
  if (command->scratch) memset(command->scratch, 0xA5, command->scratch_bytes);
  if (command->kind == LC_FENCE) self->fences[command->as.fence]--;
  else if (delayed_run_network(command)) return;
  else if (command->kind != LC_REPLAY) lc_cpu_backend.submit(self->cpu, command);
  else
    for (const held *step = graph->first; step; step = step->next) run(self, &step->command);
}

/* Runs no more than it must. */
static void catch_up(device *self, int fence) {
  while (self->waiting.first && (fence == LC_EVERYTHING || self->fences[fence] > 0)) {
    held *oldest = self->waiting.first;
    self->waiting.first = oldest->next;
    run(self, &oldest->command);
    free(oldest);
    self->done++;
  }
}

static int count(lc_error *error) { return DELAYED_DEVICES; }

static bool describe(lc_error *error, int ordinal, lc_device_info *info) {
  *info = (lc_device_info){"delayed CPU", "", MEMORY};
  return !inject(error);
}

/* Held commands run at times when they can neither fail nor disturb the pool. */
static bool never_trim(lc_backend_env *env) { return false; }
static bool always_has_room(lc_backend_env *env, size_t bytes) { return true; }

static void *open_device(lc_backend_env *env, int ordinal) {
  if (inject(env->error)) return NULL;
  device *self = delayed_new(sizeof *self);
  *self = (device){env->error, env, {env->error, env->mode, NULL, never_trim, always_has_room}};
  self->ordinal = ordinal;
  env->overcommits = delayed.overcommits;
  self->cpu = lc_cpu_backend.open(&self->unseen, 0);
  env->is_slow_at_doubles = delayed.capability && LC_IS_SLOW_AT_DOUBLES(delayed.capability);
  env->slots = lc_slots_within(shared_bytes());
  env->longest_line = self->unseen.longest_line;
  env->large_program = 1;
  if (self->cpu) return self;
  free(self);
  return NULL;
}

static bool memory(void *opened, size_t *available, size_t *total) {
  device *self = opened;
  *available = self->used < MEMORY ? MEMORY - self->used : 0;
  *total = MEMORY;
  return !inject(self->error);
}

static void *allocate(void *opened, lc_space space, size_t bytes) {
  device *self = opened;
  if (delayed_should_fail() || (!delayed.overcommits && bytes > MEMORY - self->used)) {
    lc_fail_memory(self->error, "out of memory");
    return NULL;
  }
  char *block = lc_cpu_backend.allocate(self->cpu, space, HEADER + bytes);
  if (!block) return NULL;
  memcpy(block, &bytes, sizeof bytes);
  self->used += bytes;
  delayed.newest_block = block + HEADER;
  delayed.its_device = self->ordinal;
  delayed.blocks++;
  /* All ones is NaN as a float, and out of range as an index. */
  return memset(block + HEADER, 0xFF, bytes < POISONED_BYTES ? bytes : POISONED_BYTES);
}

static void release(void *opened, lc_space space, void *block) {
  device *self = opened;
  char *start = (char *)block - HEADER;
  size_t bytes;
  catch_up(self, LC_EVERYTHING);
  memcpy(&bytes, start, sizeof bytes);
  self->used -= bytes;
  delayed.blocks--;
  lc_cpu_backend.release(self->cpu, space, start);
}

#ifdef LC_WITH_CUDA
static void *load_program(void *self, const char *image, const lc_program_key *key) {
  delayed.compiled_steps = key->length;
  delayed.compiled_exactly = key->geometry > 0;
  delayed.compiled_narrowly = key->narrow;
  return self;
}

static void unload_program(void *code) {}

static bool check_fit(device *self, const lc_command *command) {
  lc_packed_job job;
  lc_pack_job(&job, command);
  lc_choose_unroll(&job.header, shared_bytes());
  return lc_shared_bytes_of(&job.header) + LC_INTERPRETER_BYTES <= (size_t)shared_bytes() ||
         lc_fail(self->error, "the interpreter would need more shared memory than the GPU has");
}

/* The real cache and NVRTC get to see the programs, though the CPU runs them. */
static bool compile_program(device *self, const lc_command *command) {
  if (!check_fit(self, command)) return false;
  if (*self->env->mode != LC_COMPILED && !delayed.compiles_in_background) return true;
  lc_packed_job job;
  lc_program_key key;
  lc_pack_job(&job, command);
  lc_program_key_of(&key, &job.header);
  delayed.layout = key.layout;
  delayed.prefers_cache = lc_gathers_in_tiles(&key);
  if (!self->programs)
    self->programs = lc_program_cache_new(self->env, capability(0), load_program, self);
  lc_cached_program *program =
      self->programs
          ? lc_find_program(self->programs, &job.header, (double)lc_size(&command->shape) * 1e-9)
          : NULL;
  if (!program) return false;
  if (!delayed.compiles_in_background) return lc_compile_now(self->programs, program);
  lc_count_run(self->programs, program, (double)lc_size(&command->shape));
  return true;
}

static void stop_compiling(device *self) { lc_program_cache_close(self->programs, unload_program); }
#else
static bool compile_program(device *self, const lc_command *command) { return true; }
static void stop_compiling(device *self) {}
#endif

static void close_device(void *opened) {
  device *self = opened;
  if (delayed.signallers[self->ordinal] == self) delayed.signallers[self->ordinal] = NULL;
  stop_compiling(self);
  catch_up(self, LC_EVERYTHING);
  lc_cpu_backend.close(self->cpu);
  free(self);
}

/* Work on a single value is no inner loop. */
static void count_doubles(const lc_command *command) {
  const lc_program *program = &command->as.program;
  for (const lc_step *step = program->steps; step < program->steps + program->length; step++) {
    bool is_double = lc_is_operation(step) && step->compute == LC_FLOAT64;
    for (int k = 0; k < lc_input_count(step); k++) is_double |= step->from[k] == LC_FLOAT64;
    delayed.doubles += is_double && lc_size(&command->shape) > 1 && !(step->sweeps & LC_PER_LINE);
  }
}

static bool submit(void *opened, const lc_command *command) {
  device *self = opened;
  if (inject(self->error)) return false;
  if (command->kind == LC_COLLECTIVE || command->kind == LC_POST) {
    catch_up(self, LC_EVERYTHING);
    return delayed_communicate(self->error, command, &self->has_lost_rank);
  }
  if (command->kind == LC_PROGRAM) {
    if (!compile_program(self, command)) return false;
    delayed.steps = command->as.program.length;
    count_doubles(command);
  }
  self->env->launches += lc_is_pass(command);
  hold(&self->waiting, command);
  self->given++;
  if (command->kind == LC_DECOMPOSE && is_crowded(self))
    return lc_fail(self->error, "the solver ran out of memory");
  if (command->kind == LC_FENCE) self->fences[command->as.fence]++;
  else delayed.submitted++;
  if (command->kind == LC_SIGNAL && delayed.holds_signals) delayed.signallers[self->ordinal] = self;
  else if (command->kind == LC_SIGNAL) catch_up(self, LC_EVERYTHING);
  return true;
}

static bool wait_for(void *opened, int fence) {
  device *self = opened;
  if (inject(self->error)) return false;
  if (fence != LC_NOTHING) catch_up(self, fence);
  bool is_whole = !self->has_lost_rank;
  self->has_lost_rank = false;
  return is_whole || lc_fail(self->error, DELAYED_BROKEN);
}

void delayed_drain(void *opened) { catch_up(opened, LC_EVERYTHING); }

static bool stream(void *opened, void **found) {
  *found = opened;
  return !inject(((device *)opened)->error);
}

static int locate(const void *address) {
  return address == delayed.newest_block ? delayed.its_device : -1;
}

static void release_orphan(int ordinal, lc_space space, void *block) {
  delayed.blocks--;
  free((char *)block - HEADER);
}

static bool plan(void *opened, const lc_routine *routine, void **code, size_t *scratch_bytes) {
  device *self = opened;
  if (inject(self->error)) return false;
  if (routine->kind != LC_FOURIER) {
    if (delayed.hides_libraries) return true;
    *code = memcpy(delayed_new(sizeof *routine), routine, sizeof *routine);
  } else if (!lc_cpu_backend.plan(self->cpu, routine, code, scratch_bytes)) {
    return false;
  }
  delayed.plans_made++;
  delayed.plans += routine->kind == LC_FOURIER;
  return true;
}

static void unplan(void *opened, const lc_routine *routine, void *code) {
  device *self = opened;
  catch_up(self, LC_EVERYTHING);
  delayed.plans -= routine->kind == LC_FOURIER;
  if (routine->kind == LC_FOURIER) lc_cpu_backend.unplan(self->cpu, routine, code);
  else free(code);
}

/* Watching cannot fail, so it gives way to the wait while a failure is due. */
static bool watch(void *opened, const volatile uint64_t *word, uint64_t unwritten) {
  if (delayed.countdown > 0) return false;
  catch_up(opened, LC_EVERYTHING);
  return *word != unwritten;
}

static void *timestamp(void *opened) {
  device *self = opened;
  if (inject(self->error)) return NULL;
  return memcpy(delayed_new(sizeof self->given), &self->given, sizeof self->given);
}

static bool has_passed(void *opened, void *stamp) {
  return *(int64_t *)stamp <= ((device *)opened)->done;
}

static double seconds_between(void *opened, void *earlier, void *later) {
  if (!has_passed(opened, later)) catch_up(opened, LC_EVERYTHING);
  return (double)(*(int64_t *)later - *(int64_t *)earlier);
}

static void drop_timestamp(void *opened, void *stamp) { free(stamp); }

static bool scratch_bytes(void *opened, const lc_command *command, size_t *bytes) {
  return lc_cpu_backend.scratch_bytes(((device *)opened)->cpu, command, bytes);
}

static bool lags(void *opened, const lc_command *command) { return delayed.lags; }

/* Long folds ask for some, as a GPU's do. */
static size_t fold_scratch(lc_traversal traversal, const lc_shape *three) {
  return three->dim[1] > LC_LARGEST_TILE ? 16 : 0;
}

#ifdef LC_WITH_CUDA
static bool compile(lc_error *error, const lc_interrupt *interrupt, void *self,
                    const lc_source *source, lc_binary *binary) {
  if (inject(error)) return false;
  return lc_compile_source(error, interrupt, capability(0), source, binary);
}
#endif

static void *capture(void *opened, const lc_command *commands, size_t length) {
  device *self = opened;
  if (inject(self->error)) return NULL;
  while (is_crowded(self)) {
    lc_fail_memory(self->error, "the driver ran out of memory");
    if (!lc_trim_for_retry(self->env)) return NULL;
  }
  queue *made = delayed_new(sizeof *made);
  for (size_t i = 0; i < length; i++) hold(made, &commands[i]);
  return made;
}

static void unload(void *self, void *loaded) {
  queue *made = loaded;
  catch_up(self, LC_EVERYTHING);
  for (held *step = made->first, *next; step; step = next) {
    next = step->next;
    free(step);
  }
  free(made);
}

static const lc_backend delayed_backend = {
    .name = "delayed",
    .dlpack_types = {12, 3}, /* the first is for extensions */
    .count = count,
    .capability = capability,
    .describe = describe,
    .open = open_device,
    .close = close_device,
    .memory = memory,
    .allocate = allocate,
    .release = release,
    .release_orphan = release_orphan,
    .submit = submit,
    .wait = wait_for,
    .plan = plan,
    .unplan = unplan,
    .scratch_bytes = scratch_bytes,
    .watch = watch,
    .timestamp = timestamp,
    .has_passed = has_passed,
    .seconds_between = seconds_between,
    .drop_timestamp = drop_timestamp,
    .fold_scratch = fold_scratch,
    .lags = lags,
    .sums_products = true,
    .runs_networks = true,
    .drain = delayed_drain,
    .locate = locate,
    .stream = stream,
    .name_group = delayed_name_group,
    .join = delayed_join,
    .leave_group = delayed_leave,
#ifdef LC_WITH_CUDA
    .compile = compile,
#endif
    .capture = capture,
    .unload = unload,
};

static int count_none(lc_error *error) { return lc_fail(error, "this build is for the specs"); }

static const lc_backend no_cuda = {.name = "cuda", .dlpack_types = {2, 3}, .count = count_none};

const lc_backend *const lc_backends[] = {&delayed_backend, &no_cuda, &lc_cpu_backend, NULL};
