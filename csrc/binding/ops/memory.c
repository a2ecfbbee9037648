/* Reports on the pools and on a device's work, and the pools' controls. */
#include "binding/args/read_argument.h"
#include "binding/openers.h"
#include "binding/runtime/allocation_sites.h"
#include "device/library_plans.h"
#include "fusion/window.h"

static void set_size(lua_State *L, const char *key, size_t size) {
  lua_pushinteger(L, (lua_Integer)size);
  lua_setfield(L, -2, key);
}

/* The figures must not show that work was put off. */
static lc_device *settled_device(lc_frame *frame) {
  return lc_reclaim(frame->context, &(bool){false}) ? lc_current_device(frame->context) : NULL;
}

static int memory(lc_frame *frame) {
  lua_State *L = frame->L;
  lua_createtable(L, 0, 7);
  lc_make_printable(L);
  lc_device *device = settled_device(frame);
  size_t available, total;
  if (!device || !device->backend->memory(device->self, &available, &total)) return LC_FAILED;
  lc_pool *pool = &device->pools[LC_DEVICE_MEMORY];
  set_size(L, "used", pool->used);
  set_size(L, "cached", pool->cached);
  set_size(L, "peak", pool->peak);
  if (lc_is_given(frame, 1)) pool->peak = pool->used;
  set_size(L, "buffers", device->buffer_count);
  if (pool->limit != SIZE_MAX) set_size(L, "limit", pool->limit);
  set_size(L, "free", available);
  set_size(L, "total", total);
  return 1;
}

static int counters(lc_frame *frame) {
  lua_State *L = frame->L;
  lua_createtable(L, 0, 4);
  lc_make_printable(L);
  const lc_device *device = lc_current_device(frame->context);
  if (!device) return LC_FAILED;
  lc_backend_env env = device->env;
  set_size(L, "launches", (size_t)env.launches);
  set_size(L, "bytes", (size_t)env.bytes);
  set_size(L, "compilations", (size_t)env.compilations);
  set_size(L, "waits", (size_t)env.waits);
  return 1;
}

static int trim(lc_frame *frame) {
  if (!lc_reclaim(frame->context, &(bool){false})) return LC_FAILED;
  for (lc_device *device = frame->context->devices; device; device = device->next) {
    lc_drop_plans(device, 0);
    for (lc_space space = 0; space < LC_SPACE_COUNT; space++) lc_pool_trim(&device->pools[space]);
  }
  return 0;
}

static int set_memory_limit(lc_frame *frame) {
  int64_t bytes = lc_integer_at(frame, 1, -1);
  lc_device *device = settled_device(frame);
  if (device) device->pools[LC_DEVICE_MEMORY].limit = bytes < 0 ? SIZE_MAX : (size_t)bytes;
  return lc_results(device, 0);
}

static int allocations(lc_frame *frame) {
  lua_State *L = frame->L;
  const lc_device *device = settled_device(frame);
  if (!device) return LC_FAILED;
  size_t count;
  const lc_site *sites = lc_push_sites(L, device, &count);
  lua_newtable(L);
  for (size_t i = 0; i < count; i++) {
    lua_createtable(L, 0, 3);
    lua_pushstring(L, sites[i].where);
    lua_setfield(L, -2, "where");
    set_size(L, "bytes", sites[i].bytes);
    set_size(L, "buffers", sites[i].buffers);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  return 1;
}

void lc_open_memory(lua_State *L) {
  static const lc_definition functions[] = {
      {"cuda.memory({reset: boolean})", memory},
      {"cuda.counters()", counters},
      {"cuda.trim()", trim},
      {"cuda.set_memory_limit(bytes?: count)", set_memory_limit},
      {"cuda.allocations()", allocations},
  };
  LC_DEFINE(L, functions);
}
