#include "device/context.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "device/event.h"
#include "device/library_plans.h"
#include "device/memory/allocator.h"

static bool is_set(const char *variable) {
  const char *value = getenv(variable);
  return value && strcmp(value, "1") == 0;
}

void lc_context_init(lc_context *context, const lc_hooks *hooks) {
  /* As with math.random, each run differs until the script gives a seed. */
  struct timespec now;
  timespec_get(&now, TIME_UTC);
  *context = (lc_context){.hooks = hooks,
                          .generator.seed = ((uint64_t)now.tv_sec << 30 | (uint64_t)now.tv_nsec) ^
                                            (uintptr_t)context};
  context->tracing = is_set("LUA_CUDA_TRACE");
  context->mode = is_set("LUA_CUDA_EAGER") ? LC_EAGER : LC_AUTOMATIC;
}

static void close_device(lc_device *device) {
  device->context->hooks->close_device(device);
  lc_close_plans(device);
  for (lc_space space = 0; space < LC_SPACE_COUNT; space++) lc_pool_trim(&device->pools[space]);
  lc_free(device, LC_PINNED_MEMORY, device->staging);
  device->backend->close(device->self);
  free(device);
}

void lc_context_close(lc_context *context) {
  while (context->devices) {
    lc_device *device = context->devices;
    context->devices = device->next;
    close_device(device);
  }
  lc_close_idle_descriptors(context);
  free(context->callers.messages);
  lc_free_list_clear(&context->free_buffers);
  lc_free_list_clear(&context->free_expressions);
}

void lc_device_name(const lc_backend *backend, int ordinal, char *name, size_t size) {
  if (backend->is_host) snprintf(name, size, "%s", backend->name);
  else snprintf(name, size, "%s:%d", backend->name, ordinal);
}

static bool trim(lc_backend_env *env) { return lc_trim_caches(LC_MEMBER(lc_device, env, env)); }

static bool has_room(lc_backend_env *env, size_t bytes) {
  return lc_pool_has_room(&LC_MEMBER(lc_device, env, env)->pools[LC_DEVICE_MEMORY], bytes);
}

static bool start_device(lc_device *device) {
  size_t available;
  if (!device->backend->memory(device->self, &available, &device->total_memory)) return false;
  for (lc_space space = 0; space < LC_SPACE_COUNT; space++)
    lc_pool_init(&device->pools[space], device, space);
  device->staging = lc_malloc_pinned(device, sizeof *device->staging);
  if (!device->staging) return false;
  device->staging->fault.error_site = 0;
  return device->context->hooks->open_device(device);
}

lc_device *lc_open_device(lc_context *context, const lc_backend *backend, int ordinal) {
  char name[sizeof context->devices->name];
  lc_device_name(backend, ordinal, name, sizeof name);
  for (lc_device *device = context->devices; device; device = device->next)
    if (strcmp(device->name, name) == 0) return device;

  lc_device *device = lc_new(&context->error, 1, sizeof *device + LC_SPACE_COUNT * sizeof(lc_pool));
  if (!device) return NULL;
  device->pools = (lc_pool *)(device + 1);
  device->context = context;
  device->backend = backend;
  device->ordinal = ordinal;
  memcpy(device->name, name, sizeof name);
  lc_list_init(&device->buffers);
  device->env =
      (lc_backend_env){&context->error, &context->mode, &context->interrupt, trim, has_room};
  device->self = backend->open(&device->env, ordinal);
  if (!device->self) {
    free(device);
    return NULL;
  }
  if (!start_device(device)) {
    close_device(device);
    return NULL;
  }
  device->next = context->devices;
  context->devices = device;
  return device;
}

/* The ordinal that `name` asks of a back end, or -1 if it is not one of that back end's names. */
static int ordinal_in(const char *name, const lc_backend *backend) {
  size_t length = strlen(backend->name);
  if (strncmp(name, backend->name, length) != 0) return -1;
  if (name[length] == '\0') return 0;
  if (backend->is_host || name[length] != ':') return -1;
  const char *digits = name + length + 1;
  size_t count = strspn(digits, "0123456789");
  return count > 0 && count < 6 && digits[count] == '\0' ? (int)strtol(digits, NULL, 10) : -1;
}

static bool is_usable(lc_error *why, const lc_backend *backend, int ordinal) {
  int count = backend->count(why);
  if (ordinal >= count)
    return count > 0 && lc_fail(why, "the last one is %s:%d", backend->name, count - 1);
  int capability = backend->is_host ? LC_OLDEST_CAPABILITY : backend->capability(ordinal);
  return capability >= LC_OLDEST_CAPABILITY ||
         lc_fail(why, "the GPU is too old: it is sm_%d, and the oldest that works is sm_%d",
                 capability, LC_OLDEST_CAPABILITY);
}

lc_device *lc_find_device(lc_context *context, const char *name) {
  for (const lc_backend *const *backend = lc_backends; *backend; backend++) {
    int ordinal = ordinal_in(name, *backend);
    if (ordinal < 0) continue;
    lc_error why;
    if (is_usable(&why, *backend, ordinal)) return lc_open_device(context, *backend, ordinal);
    lc_fail(&context->error, "device '%s' is not available: %s", name, why.message);
    return NULL;
  }
  lc_fail(&context->error, "unknown device '%.40s'; use 'cpu', 'cuda' or 'cuda:N'", name);
  return NULL;
}

lc_device *lc_host_device(lc_context *context) {
  const lc_backend *const *backend = lc_backends;
  while (!(*backend)->is_host) backend++;
  return lc_open_device(context, *backend, 0);
}

static const char *requested_device(void) {
  const char *name = getenv("LUA_CUDA_DEVICE");
  return name && *name ? name : NULL;
}

/* The first that has a device. `why` says what the one before it lacks. */
static const lc_backend *preferred_backend(lc_error *why) {
  const lc_backend *const *backend = lc_backends;
  while (!(*backend)->is_host && !is_usable(why, *backend, 0)) backend++;
  return *backend;
}

static lc_device *default_device(lc_context *context) {
  lc_error why = {0};
  const char *name = requested_device();
  lc_device *device =
      name ? lc_find_device(context, name) : lc_open_device(context, preferred_backend(&why), 0);
  if (name && !device && !context->error.out_of_memory) {
    why = context->error;
    lc_fail(&context->error, "LUA_CUDA_DEVICE: %s", why.message);
  }
  if (!name && device && device->backend->is_host)
    fprintf(stderr, "lua-cuda: using the CPU: %s\n", why.message);
  return device;
}

void lc_current_device_name(const lc_context *context, char *name, size_t size) {
  const char *known = context->current ? context->current->name : requested_device();
  if (!known) {
    lc_device_name(preferred_backend(&(lc_error){0}), 0, name, size);
    return;
  }
  snprintf(name, size, "%s", known);
  for (const lc_backend *const *backend = lc_backends; *backend; backend++)
    if (ordinal_in(known, *backend) >= 0)
      lc_device_name(*backend, ordinal_in(known, *backend), name, size);
}

const lc_backend *lc_current_backend(const lc_context *context) {
  char name[sizeof context->devices->name];
  lc_current_device_name(context, name, sizeof name);
  const lc_backend *const *backend = lc_backends;
  while (backend[1] && ordinal_in(name, *backend) < 0) backend++;
  return *backend;
}

lc_device *lc_current_device(lc_context *context) {
  if (!context->current) context->current = default_device(context);
  return context->current;
}
