/* Everything that one Lua state knows about its devices. */
#ifndef LC_CONTEXT_H
#define LC_CONTEXT_H

#include "core/backend.h"
#include "core/pool.h"
#include "core/spares.h"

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
  char name[32];
  size_t total_memory;
  lc_pool pools[LC_SPACE_COUNT];
  lc_link buffers;
  size_t buffer_count; /* of those that have memory */
  lc_staging *staging;
  int half;
  size_t staged; /* bytes of that half in use */
  struct lc_fuser *fuser;
} lc_device;

#define LC_SITE_BYTES 96

typedef struct lc_context {
  lc_error error;
  lc_device *devices; /* the open ones */
  lc_device *current;
  bool pressed;     /* some pool wants the collector to run */
  lc_link deferred; /* operations not yet evaluated */
  struct lc_graph *recording;
  uint64_t serial;     /* numbers buffers and graphs in order of creation */
  uint64_t seed, draw; /* the state of the random numbers */
  lc_spares spare_buffers, spare_expressions, spare_readings;
  bool tracing;
  char site[LC_SITE_BYTES]; /* the line that is allocating, when tracing */
} lc_context;

void lc_context_init(lc_context *context);
/* All that was made in the context must be closed first. */
void lc_context_close(lc_context *context);

void lc_device_name(const lc_backend *backend, int ordinal, char *name, size_t size);
/* Opens nothing, so a script that chooses the CPU never starts a GPU. */
void lc_current_device_name(const lc_context *context, char *name, size_t size);
/* These open the device on its first use. */
lc_device *lc_find_device(lc_context *context, const char *name);
lc_device *lc_current_device(lc_context *context);
lc_device *lc_host_device(lc_context *context);

static inline lc_error *lc_error_of(const lc_device *device) { return &device->context->error; }

static inline bool lc_check_usable(const lc_device *device) {
  return !device->backend->check || device->backend->check(device->self);
}

/* The allocator. It returns null on failure, with the cause in the context's error. Zero bytes
   is no failure. */
void *lc_malloc(lc_device *device, size_t bytes);
void *lc_malloc_pinned(lc_device *device, size_t bytes);
void lc_free(lc_device *device, lc_space space, void *block);

/* How much the machine has. */
size_t lc_host_memory(void);
/* Zeroed host memory for core's own records. */
void *lc_new(lc_error *error, size_t count, size_t size);

#endif
