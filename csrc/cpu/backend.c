#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/utsname.h>

#include "cpu/interpreter/program.h"
#include "cpu/libraries/libraries.h"

#define ALIGNMENT ((size_t)256)
#define HUGE_PAGE ((size_t)2 << 20)

typedef struct {
  lc_backend_env *env;
  lc_blas blas;
  lc_lapack lapack;
  lc_maths maths;
  lc_thread_pool *pool;
} cpu;

static int count(lc_error *error) { return 1; }

static bool describe(lc_error *error, int ordinal, lc_device_info *info) {
  struct utsname system;
  uname(&system);
  *info = (lc_device_info){.memory = lc_read_host_memory("").total};
  snprintf(info->model, sizeof info->model, "%s", system.machine);
  return true;
}

static void *open_cpu(lc_backend_env *env, int ordinal) {
  cpu *self = lc_new(env->error, 1, sizeof *self);
  if (self && !(self->pool = lc_thread_pool_new(env->error, env->interrupt))) {
    free(self);
    return NULL;
  }
  if (self) self->env = env;
  env->slots = LC_MAX_SLOTS;
  env->longest_line = LC_LARGEST_TILE;
  return self;
}

static void close_cpu(void *self) {
  lc_thread_pool_close(((cpu *)self)->pool);
  free(self);
}

static bool memory(void *self, size_t *available, size_t *total) {
  lc_host_memory found = lc_read_host_memory("");
  *available = found.available;
  *total = found.total;
  return true;
}

/* Huge pages make a large array's first touch, and scattered reads of it, much faster. */
static void *allocate(void *self, lc_space space, size_t bytes) {
  char *block = aligned_alloc(ALIGNMENT, (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT);
  size_t before = -(uintptr_t)block % HUGE_PAGE;
  if (!block) lc_fail_host_memory(((cpu *)self)->env->error);
  else if (bytes >= 2 * HUGE_PAGE)
    madvise(block + before, (bytes - before) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
  return block;
}

static void release(void *self, lc_space space, void *block) { free(block); }

static void release_orphan(int ordinal, lc_space space, void *block) { free(block); }

#define RUN_KERNEL(kind, name) \
  case kind: lc_cpu_##name(pool, command); break;

/* A command that fails for want of memory has not begun. */
static bool run(cpu *self, const lc_command *command) {
  lc_thread_pool *pool = self->pool;
  const lc_operand *operands = command->operands;
  bool ok = true;
  atomic_store_explicit(&pool->is_interrupted, false, memory_order_relaxed);
  switch (command->kind) {
    LC_KERNEL_COMMANDS(RUN_KERNEL) // NOLINT(bugprone-branch-clone)
  case LC_TRANSFER:
    memcpy(operands[0].data, operands[1].data, (size_t)command->shape.dim[0]);
    break;
  case LC_PROGRAM: lc_cpu_run_program(pool, &self->maths, command); break;
  case LC_MATMUL: lc_cpu_matmul(self->env, pool, &self->blas, command); break;
  case LC_DECOMPOSE:
    ok = lc_check_room_for_blas(self->env->error, &self->blas);
    if (ok) lc_cpu_decompose(pool, &self->lapack, command);
    break;
  case LC_TRANSFORM: ok = lc_cpu_transform(self->env, command); break;
  case LC_LOOP: lc_cpu_loop(pool, command); break;
  case LC_SIGNAL: command->as.signal.raise(command->as.signal.argument); break;
  case LC_FENCE:
  /* This back end has no routines for networks, and makes no code. */
  case LC_LINEAR:
  case LC_CONVOLVE:
  case LC_ATTEND:
  case LC_ADAM:
  case LC_LAUNCH:
  case LC_COLLECTIVE:
  case LC_POST:
  case LC_REPLAY: break;
  }
  return pool->is_interrupted ? lc_fail_interrupted(self->env->error) : ok;
}

static bool submit(void *opened, const lc_command *command) {
  cpu *self = opened;
  self->env->launches += lc_is_pass(command);
  while (!run(self, command))
    if (!lc_trim_for_retry(self->env)) return false;
  return true;
}

static bool wait_for(void *self, int fence) { return true; }

static bool plan(void *self, const lc_routine *routine, void **code, size_t *scratch_bytes) {
  lc_backend_env *env = ((cpu *)self)->env;
  do *code = lc_cpu_plan(env, &routine->transform);
  while (!*code && lc_trim_for_retry(env));
  return *code;
}

static void unplan(void *self, const lc_routine *routine, void *code) { lc_cpu_unplan(code); }

static bool scratch_bytes(void *opened, const lc_command *command, size_t *bytes) {
  cpu *self = opened;
  *bytes = command->kind == LC_SORT_ROWS ? lc_cpu_sort_scratch(command) : 0;
  lc_error *error = self->env->error;
  while (command->kind == LC_DECOMPOSE &&
         !(lc_start_blas(error, &self->blas) &&
           lc_cpu_decomposition_scratch(error, &self->lapack, command, bytes)))
    if (!lc_trim_for_retry(self->env)) return false;
  return true;
}

static void report(char *text, size_t size) {
  lc_error threads;
  lc_maths maths = {0};
  int count = lc_count_threads(&threads);
  if (count > 0) lc_fail(&threads, "%d", count);
  lc_open_maths(&maths);
  snprintf(text, size, "CPU threads: %.100s\nvector maths: %s\n", threads.message,
           maths.vector_bytes == 64 ? "libmvec, AVX-512"
           : maths.vector_bytes     ? "libmvec, AVX2"
                                    : "none; it needs AVX2, and glibc 2.35 or later");
  lc_error why;
  if (lc_start_blas(&why, &(lc_blas){0})) {
    lc_report_library(&lc_blas_library, text, size);
    lc_report_library(&lc_lapack_library, text, size);
  } else {
    snprintf(text + strlen(text), size - strlen(text), "BLAS and LAPACK: %.200s\n", why.message);
  }
  for (int i = 0; i < 2; i++) lc_report_library(&lc_fftw_libraries[i], text, size);
}

const lc_backend lc_cpu_backend = {
    .name = "cpu",
    .is_host = true,
    .dlpack_types = {1, 1},
    .count = count,
    .describe = describe,
    .open = open_cpu,
    .close = close_cpu,
    .memory = memory,
    .allocate = allocate,
    .release = release,
    .release_orphan = release_orphan,
    .submit = submit,
    .wait = wait_for,
    .plan = plan,
    .unplan = unplan,
    .scratch_bytes = scratch_bytes,
    .report = report,
};
