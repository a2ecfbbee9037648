/* Reports on the pools, and their controls. */
#include <stdlib.h>
#include <string.h>

#include "binding/arguments.h"
#include "binding/topics.h"

#define SITES_IN_AN_ERROR 5

static void set_size(lua_State *L, const char *key, size_t size) {
  lua_pushinteger(L, (lua_Integer)size);
  lua_setfield(L, -2, key);
}

static int memory(lc_frame *frame) {
  lua_State *L = frame->L;
  lua_createtable(L, 0, 7);
  const lc_device *device = lc_current_device(frame->context);
  size_t available, total;
  if (!device || !device->backend->memory(device->self, &available, &total)) return LC_FAILED;
  const lc_pool *pool = &device->pools[LC_DEVICE_MEMORY];
  set_size(L, "used", pool->used);
  set_size(L, "cached", pool->cached);
  set_size(L, "peak", pool->peak);
  set_size(L, "buffers", device->buffer_count);
  if (pool->limit != SIZE_MAX) set_size(L, "limit", pool->limit);
  set_size(L, "free", available);
  set_size(L, "total", total);
  return 1;
}

static int trim(lc_frame *frame) {
  for (lc_device *device = frame->context->devices; device; device = device->next)
    for (lc_space space = 0; space < LC_SPACE_COUNT; space++) lc_pool_trim(&device->pools[space]);
  return 0;
}

static int set_memory_limit(lc_frame *frame) {
  int64_t bytes = -1;
  lc_device *device = lua_isnil(frame->L, 1) || lc_get_count(frame, 1, &bytes)
                          ? lc_current_device(frame->context)
                          : NULL;
  if (device) device->pools[LC_DEVICE_MEMORY].limit = bytes < 0 ? SIZE_MAX : (size_t)bytes;
  return lc_results(device, 0);
}

typedef struct {
  char where[LC_SITE_BYTES];
  size_t bytes, buffers;
} site;

static int by_line(const void *a, const void *b) {
  return strcmp(((const site *)a)->where, ((const site *)b)->where);
}

static int by_size(const void *left, const void *right) {
  const site *a = left, *b = right;
  return a->bytes == b->bytes ? by_line(a, b) : a->bytes > b->bytes ? -1 : 1;
}

/* Pushes a snapshot of what each line holds, largest first, which finalizers cannot disturb. */
static const site *push_sites(lua_State *L, const lc_device *device, size_t *count) {
  size_t room = device->buffer_count, listed = 0;
  site *sites = lua_newuserdatauv(L, room * sizeof *sites, 0);
  for (lc_link *link = device->buffers.next; link != &device->buffers && listed < room;
       link = link->next) {
    const lc_buffer *buffer = LC_MEMBER(lc_buffer, link, link);
    sites[listed] = (site){"?", buffer->block ? buffer->block->bytes : 0, 1};
    if (device->context->tracing && buffer->site[0])
      memcpy(sites[listed].where, buffer->site, LC_SITE_BYTES);
    listed++;
  }
  qsort(sites, listed, sizeof *sites, by_line);
  *count = 0;
  for (size_t i = 0; i < listed; i++) {
    if (*count == 0 || by_line(&sites[*count - 1], &sites[i]) != 0) {
      sites[(*count)++] = sites[i];
    } else {
      sites[*count - 1].bytes += sites[i].bytes;
      sites[*count - 1].buffers++;
    }
  }
  qsort(sites, *count, sizeof *sites, by_size);
  return sites;
}

static int allocations(lc_frame *frame) {
  lua_State *L = frame->L;
  const lc_device *device = lc_current_device(frame->context);
  if (!device) return LC_FAILED;
  size_t count;
  const site *sites = push_sites(L, device, &count);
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

void lc_push_largest_sites(lc_frame *frame) {
  lua_State *L = frame->L;
  lua_pushliteral(L, "");
  for (const lc_device *device = frame->context->devices; device; device = device->next) {
    size_t count;
    const site *sites = push_sites(L, device, &count);
    lua_insert(L, -2);
    for (size_t i = 0; i < count && i < SITES_IN_AN_ERROR; i++) {
      lua_pushfstring(L, "\n\t%s holds %s on %s, in %I buffers", sites[i].where,
                      lc_bytes_text(sites[i].bytes).text, device->name,
                      (lua_Integer)sites[i].buffers);
      lua_concat(L, 2);
    }
    lua_remove(L, -2);
  }
}

void lc_open_memory(lua_State *L) {
  static const lc_function functions[] = {
      {"memory", memory, 0, LC_PUBLIC, .surplus = LC_NO_DEVICE},
      {"trim", trim, 0, LC_PUBLIC},
      {"set_memory_limit", set_memory_limit, 1, LC_PUBLIC, .surplus = LC_NO_DEVICE},
      {"allocations", allocations, 0, LC_PUBLIC, .surplus = LC_NO_DEVICE},
  };
  LC_DEFINE(L, functions);
}
