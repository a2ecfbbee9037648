#include "device/memory/buffer.h"

#include <string.h>

lc_buffer *lc_buffer_new(lc_device *device, lc_space space, size_t bytes) {
  lc_context *context = device->context;
  lc_buffer *buffer = lc_free_list_pop(&context->error, &context->free_buffers,
                                       sizeof *buffer + (context->tracing ? LC_SITE_BYTES : 0));
  if (!buffer) return NULL;
  lc_clear(buffer, offsetof(lc_buffer, uses));
  buffer->device = device;
  buffer->space = space;
  buffer->bytes = bytes;
  buffer->references = 1;
  buffer->serial = ++context->serial;
  lc_list_init(&buffer->uses);
  lc_list_init(&buffer->among_dead);
  if (context->tracing) memcpy(buffer->site, context->site, LC_SITE_BYTES);
  return buffer;
}

static void count_memory(lc_buffer *buffer) {
  buffer->has_memory = true;
  lc_list_push(&buffer->device->buffers, &buffer->link);
  buffer->device->buffer_count++;
}

bool lc_buffer_allocate(lc_buffer *buffer) {
  if (buffer->has_memory) return true;
  if (buffer->bytes > 0) {
    buffer->block = lc_pool_take(&buffer->device->pools[buffer->space], buffer->bytes);
    if (!buffer->block) return false;
  }
  count_memory(buffer);
  return true;
}

void lc_buffer_adopt(lc_buffer *buffer, lc_external *external) {
  buffer->external = external;
  buffer->block = buffer->bytes > 0 ? &external->block : NULL;
  count_memory(buffer);
}

bool lc_buffer_export(lc_buffer *buffer) {
  if (buffer->external || !buffer->block) return true;
  buffer->external = lc_external_export(&buffer->device->pools[buffer->space], buffer->block);
  if (buffer->external) buffer->block = &buffer->external->block;
  return buffer->external != NULL;
}

lc_buffer *lc_buffer_allocated(lc_device *device, lc_space space, size_t bytes) {
  lc_buffer *buffer = lc_buffer_new(device, space, bytes);
  if (buffer && lc_buffer_allocate(buffer)) return buffer;
  lc_buffer_drop(buffer);
  return NULL;
}

void lc_join_dead(lc_buffer *buffer, lc_link *list) {
  if (!buffer->has_memory || !lc_list_empty(&buffer->among_dead)) return;
  lc_list_push(list, &buffer->among_dead);
  buffer->device->pools[buffer->space].dead += buffer->bytes;
}

void lc_leave_dead(lc_buffer *buffer) {
  if (lc_list_empty(&buffer->among_dead)) return;
  lc_list_leave(&buffer->among_dead);
  buffer->device->pools[buffer->space].dead -= buffer->bytes;
}

void lc_buffer_release(lc_buffer *buffer) {
  if (!buffer->has_memory) return;
  lc_device *device = buffer->device;
  if (buffer->external && device->backend->drain) device->backend->drain(device->self);
  if (buffer->external) lc_external_drop(buffer->external);
  else if (buffer->block) lc_pool_give(&device->pools[buffer->space], buffer->block);
  buffer->external = NULL;
  buffer->block = NULL;
  buffer->has_memory = false;
  lc_leave_dead(buffer);
  lc_list_remove(&buffer->link);
  device->buffer_count--;
}

void lc_buffer_review(lc_buffer *buffer) {
  lc_context *context = buffer->device->context;
  if (!lc_is_dead(buffer)) return;
  if ((buffer->expression || lc_is_used(buffer)) && context->hooks->still_needs(buffer)) return;
  lc_buffer_release(buffer);
  if (buffer->references == 0) lc_free_list_push(&context->free_buffers, buffer);
}

void lc_buffer_drop(lc_buffer *buffer) {
  if (buffer && --buffer->references == 0) lc_buffer_review(buffer);
}

void lc_buffer_free(lc_buffer *buffer) {
  buffer->freed = true;
  lc_buffer_review(buffer);
}

void lc_buffer_unhold(lc_buffer *buffer) {
  buffer->holds--;
  lc_buffer_review(buffer);
}
