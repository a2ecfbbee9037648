/* A cache of blocks over the allocator. Each device has one stream, so a block that is given
   back can be handed out again at once: its new work queues behind its old. */
#ifndef LC_POOL_H
#define LC_POOL_H

#include "device/device.h"

#define LC_SIZE_CLASSES (64 * 8)

typedef struct lc_block {
  char *data;
  size_t bytes;
  lc_link in_class, by_age; /* while cached */
  lc_link among_untouched;  /* until all of it is seen to have pages */
} lc_block;

typedef struct lc_pool {
  lc_device *device;
  lc_space space;
  size_t used, cached, peak, limit;
  /* The least that `used` has been since the binding's last collector step and its last full
     collection. What lies above may be garbage. */
  size_t after_step, after_collection;
  size_t dead;  /* of `used`: the bytes of inputs that only deferred work still needs */
  size_t slack; /* how much garbage, or idle cache, is not worth any effort */
  size_t pace;  /* about how many bytes get filled while Lua's collector goes through one */
  /* Where memory is overcommitted: the room that was last found, and how much may be allocated
     before it is looked at again. */
  size_t room, credit;
  lc_link classes[LC_SIZE_CLASSES], by_age, untouched;
} lc_pool;

void lc_pool_init(lc_pool *pool, lc_device *device, lc_space space);
/* `bytes` is not 0. */
lc_block *lc_pool_take(lc_pool *pool, size_t bytes);
void lc_pool_give(lc_pool *pool, lc_block *block);
/* The caller keeps the memory, but not the block. */
void lc_pool_disown(lc_pool *pool, lc_block *block);
void lc_pool_trim(lc_pool *pool);
/* Gives back what is only cached and competes with the device for memory, but for the plan that may
   be in use. Returns whether there was any. */
bool lc_trim_caches(lc_device *device);
/* Whether an overcommitted memory really has so many more bytes. */
bool lc_pool_has_room(lc_pool *pool, size_t bytes);

static inline bool lc_is_on_host(const lc_pool *pool) {
  return pool->device->backend->is_host || pool->space == LC_PINNED_MEMORY;
}

static inline size_t lc_pool_allowance(const lc_pool *pool, size_t kept) {
  return kept / 2 > pool->slack ? kept / 2 : pool->slack;
}

/* Whether enough has been taken since the last step to look for garbage. */
static inline bool lc_pool_pressed(const lc_pool *pool) {
  return pool->used - pool->after_step >= lc_pool_allowance(pool, pool->after_step);
}

#endif
