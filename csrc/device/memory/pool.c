#include "device/memory/pool.h"

#include <stdlib.h>

#include "device/library_plans.h"
#include "device/memory/allocator.h"

#define MIB ((size_t)1 << 20)
#define GRANULE ((size_t)256)

static size_t round_up(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }

static size_t least(size_t a, size_t b) { return a < b ? a : b; }

static int top_bit(size_t bytes) { return 63 - __builtin_clzll(bytes); }

/* There are eight sizes to each doubling, so rounding wastes at most an eighth. */
static size_t class_size(size_t bytes) {
  return round_up(bytes, bytes < 8 * GRANULE ? GRANULE : (size_t)1 << (top_bit(bytes) - 3));
}

static lc_link *class_list(lc_pool *pool, size_t size) {
  int bit = top_bit(size);
  return &pool->classes[(size_t)bit * 8 + (size >> (bit - 3) & 7)];
}

/* A GPU gets through memory so fast that collecting more often would show in its times. One with
   little memory is slower. */
void lc_pool_init(lc_pool *pool, lc_device *device, lc_space space) {
  *pool = (lc_pool){.device = device, .space = space, .limit = SIZE_MAX};
  pool->slack = least(device->total_memory / 16, (lc_is_on_host(pool) ? 64 : 512) * MIB);
  pool->pace = lc_is_on_host(pool) ? 4 : pool->slack / (2 * MIB);
  for (int i = 0; i < LC_SIZE_CLASSES; i++) lc_list_init(&pool->classes[i]);
  lc_list_init(&pool->by_age);
  lc_list_init(&pool->untouched);
}

static lc_block *uncache(lc_pool *pool, lc_block *block) {
  lc_list_remove(&block->in_class);
  lc_list_remove(&block->by_age);
  pool->cached -= block->bytes;
  return block;
}

static void discard(lc_pool *pool, lc_block *block) {
  lc_list_remove(&block->among_untouched);
  lc_free(pool->device, pool->space, block->data);
  free(block);
}

/* Releases the blocks that have been idle longest, until at most `keep` bytes are cached. */
static void shrink(lc_pool *pool, size_t keep) {
  for (lc_link *oldest = pool->by_age.previous, *next; pool->cached > keep; oldest = next) {
    next = oldest->previous;
    discard(pool, uncache(pool, LC_MEMBER(lc_block, by_age, oldest)));
  }
}

void lc_pool_trim(lc_pool *pool) { shrink(pool, 0); }

bool lc_trim_caches(lc_device *device) {
  bool had_any = lc_drop_plans(device, 1);
  for (lc_device *each = device->context->devices; each; each = each->next) {
    for (lc_pool *pool = each->pools; pool < each->pools + LC_SPACE_COUNT; pool++) {
      if (each != device && !lc_is_on_host(pool)) continue;
      had_any |= pool->cached > 0;
      lc_pool_trim(pool);
    }
  }
  return had_any;
}

/* Linux counts these bytes as available until they are written to. */
static size_t count_untouched(lc_pool *pool) {
  size_t total = 0;
  for (lc_link *link = pool->untouched.next, *next; link != &pool->untouched; link = next) {
    lc_block *block = LC_MEMBER(lc_block, among_untouched, link);
    size_t bytes = lc_untouched_bytes(block->data, block->bytes);
    next = link->next;
    if (bytes == 0) lc_list_leave(link);
    total += bytes;
  }
  return total;
}

static size_t room_beside(size_t taken, size_t available) {
  return (available - least(available, taken)) / 33 * 32;
}

/* The host has to keep some for Lua and for the system's own records of the pages. */
static size_t room_on_host(lc_pool *pool, size_t wanted) {
  size_t available = lc_read_host_memory("").available, held = pool->used + pool->cached;
  available -= least(available, 16 * MIB + held / 32);
  size_t at_least = room_beside(held, available);
  return at_least >= wanted ? at_least : room_beside(count_untouched(pool), available);
}

bool lc_pool_has_room(lc_pool *pool, size_t bytes) {
  lc_device *device = pool->device;
  if (pool->limit != SIZE_MAX || !(lc_is_on_host(pool) || device->env.overcommits)) return true;
  if (bytes > pool->credit) {
    if (lc_is_on_host(pool)) pool->room = room_on_host(pool, bytes);
    else if (!device->backend->memory(device->self, &pool->room, &(size_t){0})) return true;
    pool->credit = 0;
    if (bytes > pool->room) return false;
    pool->credit = bytes + least((pool->room - bytes) / 4, pool->slack);
  }
  pool->credit -= bytes;
  return true;
}

static bool allocate(lc_pool *pool, lc_block *block, size_t bytes) {
  if (bytes > pool->limit || pool->used + pool->cached > pool->limit - bytes ||
      !lc_pool_has_room(pool, bytes))
    return lc_fail_memory(lc_error_of(pool->device), "over the limit");
  block->bytes = bytes;
  block->data = pool->space == LC_PINNED_MEMORY ? lc_malloc_pinned(pool->device, bytes)
                                                : lc_malloc(pool->device, bytes);
  if (block->data) lc_list_push(&pool->untouched, &block->among_untouched);
  return block->data != NULL;
}

/* With no limit of the script's, what is in use and the room that was left make one. */
static void explain_refusal(lc_pool *pool, size_t bytes) {
  bool had_no_room = pool->limit == SIZE_MAX && pool->room < bytes &&
                     (lc_is_on_host(pool) || pool->device->env.overcommits);
  size_t limit = had_no_room ? pool->used + pool->room : pool->limit;
  lc_fail_memory(lc_error_of(pool->device),
                 "out of %smemory on %s: %s requested, %s used, %s cached, limit %s",
                 pool->space == LC_PINNED_MEMORY ? "pinned " : "", pool->device->name,
                 lc_bytes_text(bytes).text, lc_bytes_text(pool->used).text,
                 lc_bytes_text(pool->cached).text,
                 limit == SIZE_MAX ? "none" : lc_bytes_text(limit).text);
}

static lc_block *new_block(lc_pool *pool, size_t bytes) {
  lc_error *error = lc_error_of(pool->device);
  size_t size = class_size(bytes);
  /* A large cache that could not serve this request pays for it, so changing sizes cannot grow
     the pool. */
  size_t allowed = 2 * pool->slack + pool->used;
  if (pool->cached > allowed)
    shrink(pool, pool->cached - allowed > size ? pool->cached - size : allowed);

  lc_block *block = lc_new(error, 1, sizeof *block);
  if (!block) return NULL;
  if (allocate(pool, block, size)) return block;
  if (error->out_of_memory) {
    if (pool->limit == SIZE_MAX) lc_trim_caches(pool->device);
    else lc_pool_trim(pool);
    if (allocate(pool, block, size)) return block;
  }
  if (error->out_of_memory && allocate(pool, block, round_up(bytes, GRANULE))) return block;
  if (error->out_of_memory) explain_refusal(pool, bytes);
  free(block);
  return NULL;
}

lc_block *lc_pool_take(lc_pool *pool, size_t bytes) {
  lc_link *list = class_list(pool, class_size(bytes));
  bool hit = !lc_list_empty(list) && pool->used + pool->cached <= pool->limit;
  lc_block *block =
      hit ? uncache(pool, LC_MEMBER(lc_block, in_class, list->next)) : new_block(pool, bytes);
  if (!block) return NULL;
  pool->used += block->bytes;
  if (pool->used > pool->peak) pool->peak = pool->used;
  /* Garbage costs nothing for as long as the cache can serve. */
  if (lc_list_empty(list) && lc_pool_pressed(pool)) pool->device->context->pressed = true;
  return block;
}

static void stop_counting(lc_pool *pool, const lc_block *block) {
  pool->used -= block->bytes;
  if (pool->used < pool->after_step) pool->after_step = pool->used;
  if (pool->used < pool->after_collection) pool->after_collection = pool->used;
}

void lc_pool_disown(lc_pool *pool, lc_block *block) {
  stop_counting(pool, block);
  lc_list_remove(&block->among_untouched);
  free(block);
}

void lc_pool_give(lc_pool *pool, lc_block *block) {
  stop_counting(pool, block);
  if (block->bytes != class_size(block->bytes)) { /* it was cut to fit, and belongs to no class */
    discard(pool, block);
    return;
  }
  lc_list_push(class_list(pool, block->bytes), &block->in_class);
  lc_list_push(&pool->by_age, &block->by_age);
  pool->cached += block->bytes;
}
