/* An open device, and the context that it belongs to. */
#ifndef LC_DEVICE_H
#define LC_DEVICE_H

#include <sys/types.h>

#include "base/free_list.h"
#include "base/list.h"
#include "device/backend.h"

/* Pinned memory through which every transfer passes. One half fills while the other is sent. */
#define LC_STAGING_HALF ((size_t)2 << 20)
typedef struct {
  lc_fault fault;
  lc_scalar result; /* a reduction writes here directly, which saves a copy */
  _Alignas(16) char halves[LC_FENCE_COUNT][LC_STAGING_HALF];
} lc_staging;

typedef struct lc_device {
  struct lc_context *context;
  struct lc_device *next;
  const lc_backend *backend;
  void *self;
  int ordinal;
  char name[32];
  size_t total_memory;
  struct lc_pool *pools; /* one for each space */
  lc_link buffers;
  size_t buffer_count; /* of those that have memory */
  lc_staging *staging;
  bool unchecked; /* work that may find a bad index has been queued since the last wait */
  bool has_exported_pinned;
  int half;
  size_t staged; /* bytes of that half in use */
  lc_backend_env env;
  struct lc_pending *pending;
  struct lc_messages *messages; /* the sends and receives that have not gone out, or null */
  struct lc_plan *fourier_plans, *network_plans; /* the latest used first */
} lc_device;

#define LC_SITE_BYTES 96

#define LC_MAX_TEXTS 352
#define LC_MAX_CHUNKS 256

/* The names of the functions that have used indices and of their callers' chunks, and the latest
   call. */
typedef struct {
  char texts[LC_MAX_TEXTS][64];
  int text_count, chunk_count, name, chunk, line;
  int cause;      /* what a bad index stands for, as an lc_cause */
  char *messages; /* that kernels in Lua can raise, one after another */
  size_t message_bytes;
} lc_callers;

/* The state of the random numbers. */
typedef struct {
  uint64_t seed, draw;
} lc_generator;

struct lc_buffer;
struct lc_graph;

/* The work that this layer causes on the one that defers and records. */
typedef struct {
  /* Bring deferred work up to date, before a command uses the buffer. */
  bool (*prepare_read)(struct lc_buffer *);
  bool (*prepare_write)(struct lc_buffer *);
  bool (*perform_pending)(lc_device *);
  /* Whether deferred work has a use for a buffer that the script has let go of. */
  bool (*still_needs)(struct lc_buffer *);
  /* Takes a command in place of its device. */
  bool (*record)(struct lc_graph *, lc_device *, lc_command *);
  bool (*open_device)(lc_device *);
  void (*close_device)(lc_device *);
} lc_hooks;

#define LC_IDLE_DESCRIPTORS 4

typedef struct lc_context {
  lc_error error;
  const lc_hooks *hooks;
  lc_device *devices; /* the open ones */
  lc_device *current;
  lc_interrupt interrupt;
  bool pressed; /* some pool wants the collector to run */
  lc_execution_mode mode;
  bool fusing; /* the running call is inside a fused function */
  struct lc_graph *recording;
  uint64_t serial; /* numbers buffers and graphs in order of creation */
  lc_generator generator;
  lc_free_list free_buffers, free_expressions;
  struct {
    int numbers[LC_IDLE_DESCRIPTORS], count; /* the oldest first */
    pid_t process;
  } idle_descriptors;
  lc_callers callers;
  bool tracing;
  char site[LC_SITE_BYTES];     /* the line that is allocating, when tracing */
  struct lc_profiler *profiler; /* or null */
  int line;                     /* the profiler's, that the next command is for */
} lc_context;

static inline int64_t lc_count_waits(const lc_context *context) {
  int64_t waits = 0;
  for (lc_device *device = context->devices; device; device = device->next)
    waits += device->env.waits;
  return waits;
}

static inline lc_error *lc_error_of(const lc_device *device) { return &device->context->error; }

static inline bool lc_check_usable(const lc_device *device) {
  return !device->backend->check || device->backend->check(device->self);
}

#endif
