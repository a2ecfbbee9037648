#include <stdlib.h>
#include <string.h>

#include "cpu/cpu.h"
#include "delayed.h"

#ifdef LC_WITH_CUDA
#include "cuda/compiler.h"
#endif

#define MEMORY ((size_t)1 << 30)
#define POISONED_BYTES ((size_t)1 << 20)
#define LONGEST_MASK 1000
#define HEADER 256 /* keeps a block's size in front of it, and the block aligned */

typedef struct held {
  struct held *next;
  lc_command command;
  lc_operand operands[];
} held;

typedef struct {
  held *first, *last;
} queue;

typedef struct {
  lc_error *error;
  void *cpu;
  queue waiting;
  int fences[LC_FENCE_COUNT]; /* how many of each are waiting */
  size_t used;
} device;

/* A fused program, or else a captured graph. */
typedef struct {
  queue commands;
  int length;
  lc_instruction program[];
} code;

static bool inject(lc_error *error) {
  return delayed_should_fail() && !lc_fail(error, "injected failure");
}

static void hold(queue *list, const lc_command *command) {
  size_t bytes = (size_t)command->count * sizeof(lc_operand);
  held *copy = delayed_new(sizeof *copy + bytes);
  copy->command = *command;
  copy->command.operands = bytes ? memcpy(copy->operands, command->operands, bytes) : NULL;
  *(list->first ? &list->last->next : &list->first) = copy;
  list->last = copy;
}

static void run(device *self, const lc_command *command) {
  const code *made = command->code;
  if (command->scratch) memset(command->scratch, 0xA5, command->scratch_bytes);
  if (command->kind == LC_FENCE) self->fences[command->as.fence]--;
  else if (command->kind == LC_FUSED)
    delayed_interpret(self->cpu, command, made->program, made->length);
  else if (command->kind != LC_REPLAY) lc_cpu_backend.submit(self->cpu, command);
  else
    for (const held *step = made->commands.first; step; step = step->next)
      run(self, &step->command);
}

/* Runs no more than it must. */
static void catch_up(device *self, int fence) {
  while (self->waiting.first && (fence == LC_EVERYTHING || self->fences[fence] > 0)) {
    held *oldest = self->waiting.first;
    self->waiting.first = oldest->next;
    run(self, &oldest->command);
    free(oldest);
  }
}

static int count(lc_error *error) { return 2; }

static bool describe(lc_error *error, int ordinal, lc_device_info *info) {
  *info = (lc_device_info){"delayed CPU", "", MEMORY};
  return !inject(error);
}

static void *open_device(lc_error *error, int ordinal) {
  void *cpu = inject(error) ? NULL : lc_cpu_backend.open(error, 0);
  device *self = cpu ? delayed_new(sizeof *self) : NULL;
  if (self) *self = (device){error, cpu};
  return self;
}

static void close_device(void *opened) {
  device *self = opened;
  catch_up(self, LC_EVERYTHING);
  lc_cpu_backend.close(self->cpu);
  free(self);
}

static bool memory(void *opened, size_t *available, size_t *total) {
  device *self = opened;
  *available = MEMORY - self->used;
  *total = MEMORY;
  return !inject(self->error);
}

static void *allocate(void *opened, lc_space space, size_t bytes) {
  device *self = opened;
  if (delayed_should_fail() || bytes > MEMORY - self->used) {
    lc_fail_memory(self->error, "out of memory");
    return NULL;
  }
  char *block = lc_cpu_backend.allocate(self->cpu, space, HEADER + bytes);
  if (!block) return NULL;
  memcpy(block, &bytes, sizeof bytes);
  self->used += bytes;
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

static bool submit(void *opened, const lc_command *command) {
  device *self = opened;
  if (inject(self->error)) return false;
  if (command->kind == LC_NONZERO && command->shape.dim[0] > LONGEST_MASK)
    return lc_fail(self->error, "the mask is too long");
  hold(&self->waiting, command);
  if (command->kind == LC_FENCE) self->fences[command->as.fence]++;
  else delayed.submitted++;
  return true;
}

static bool wait_for(void *opened, int fence) {
  device *self = opened;
  if (inject(self->error)) return false;
  catch_up(self, fence);
  return true;
}

/* Watching cannot fail, so it gives way to the wait while a failure is due. */
static bool watch(void *opened, const volatile uint64_t *word, uint64_t unwritten) {
  if (delayed.countdown > 0) return false;
  catch_up(opened, LC_EVERYTHING);
  return *word != unwritten;
}

static bool scratch_bytes(void *opened, const lc_command *command, size_t *bytes) {
  return lc_cpu_backend.scratch_bytes(((device *)opened)->cpu, command, bytes);
}

static bool can_fuse(void *self) { return true; }

static void *fuse(void *opened, const lc_instruction *program, int length) {
  device *self = opened;
  if (inject(self->error)) return NULL;
#ifdef LC_WITH_CUDA
  if (delayed.compiles_fused) {
    char *image = lc_compile_fused(self->error, LC_OLDEST_CAPABILITY, program, length);
    if (!image) return NULL;
    free(image);
  }
#endif
  code *made = delayed_new(sizeof *made + (size_t)length * sizeof *program);
  made->length = length;
  memcpy(made->program, program, (size_t)length * sizeof *program);
  delayed.fused++;
  delayed.steps = length;
  return made;
}

#ifdef LC_WITH_CUDA
static bool compile(lc_error *error, void *self, const lc_source *source, lc_binary *binary) {
  if (inject(error)) return false;
  return lc_compile_kernel(error, LC_OLDEST_CAPABILITY, source, binary);
}
#endif

static void *capture(void *opened, const lc_command *commands, size_t length) {
  if (inject(((device *)opened)->error)) return NULL;
  code *made = delayed_new(sizeof *made);
  for (size_t i = 0; i < length; i++) hold(&made->commands, &commands[i]);
  return made;
}

static void unload(void *self, void *loaded) {
  code *made = loaded;
  catch_up(self, LC_EVERYTHING);
  for (held *step = made->commands.first, *next; step; step = next) {
    next = step->next;
    free(step);
  }
  free(made);
}

static const lc_backend delayed_backend = {
    .name = "delayed",
    .longest_mask = LONGEST_MASK,
    .count = count,
    .describe = describe,
    .open = open_device,
    .close = close_device,
    .memory = memory,
    .allocate = allocate,
    .release = release,
    .submit = submit,
    .wait = wait_for,
    .scratch_bytes = scratch_bytes,
    .watch = watch,
    .can_fuse = can_fuse,
    .fuse = fuse,
#ifdef LC_WITH_CUDA
    .compile = compile,
#endif
    .capture = capture,
    .unload = unload,
};

static int count_none(lc_error *error) { return lc_fail(error, "this build is for the specs"); }

static const lc_backend no_cuda = {.name = "cuda", .count = count_none};

const lc_backend *const lc_backends[] = {&delayed_backend, &no_cuda, &lc_cpu_backend, NULL};
