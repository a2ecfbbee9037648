#include "binding/runtime/allocation_sites.h"

#include <stdlib.h>
#include <string.h>

#include "device/memory/buffer.h"

#define SITES_IN_AN_ERROR 5

static int by_line(const void *a, const void *b) {
  return strcmp(((const lc_site *)a)->where, ((const lc_site *)b)->where);
}

static int by_size(const void *left, const void *right) {
  const lc_site *a = left, *b = right;
  return a->bytes == b->bytes ? by_line(a, b) : a->bytes > b->bytes ? -1 : 1;
}

const lc_site *lc_push_sites(lua_State *L, const lc_device *device, size_t *count) {
  size_t room = device->buffer_count, listed = 0;
  lc_site *sites = lua_newuserdatauv(L, room * sizeof *sites, 0);
  for (lc_link *link = device->buffers.next; link != &device->buffers && listed < room;
       link = link->next) {
    const lc_buffer *buffer = LC_MEMBER(lc_buffer, link, link);
    sites[listed] = (lc_site){"?", buffer->block ? buffer->block->bytes : 0, 1};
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

void lc_push_largest_sites(lc_frame *frame) {
  lua_State *L = frame->L;
  lua_pushliteral(L, "");
  for (const lc_device *device = frame->context->devices; device; device = device->next) {
    size_t count;
    const lc_site *sites = lc_push_sites(L, device, &count);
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
