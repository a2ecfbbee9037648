/* The memory that an array and its views share. */
#ifndef LC_BUFFER_H
#define LC_BUFFER_H

#include "device/memory/external.h"

typedef struct lc_buffer {
  lc_device *device;
  lc_space space;
  lc_external *external; /* null unless its memory is shared, and so not the pool's */
  bool address_has_left; /* the module, and so for good */
  int address_keepers;   /* graphs and pointer tables, for which its block must stay */
  size_t bytes;
  lc_block *block; /* null until allocated, once released, and for 0 bytes */
  size_t references;
  size_t holds; /* references that keep the memory even after a free */
  int awaited;  /* references that are sure to be read, as a cotangent is */
  bool freed, has_memory;
  bool awaits_message; /* from a receive that has not gone out */
  bool awaits_replay;  /* a graph has made it, and has not run yet */
  uint64_t serial;
  uint64_t recorded_in; /* the serial of the last graph that used it, and its place there */
  size_t recorded_at;
  struct lc_expression *expression; /* what it will contain, while deferred */
  struct lc_snapshot *snapshots;    /* the views that must not see a write, or a free */
  uint64_t met;                     /* the last search of deferred work that met it, and where */
  int met_at;
  uint64_t plan_key;          /* of the expression, if it was stored in case it is wanted again */
  int64_t used_from, used_to; /* bytes that cover its uses */
  lc_link uses;               /* by deferred work, which has no reference but keeps it too */
  lc_link among_dead;         /* while only those uses keep its memory */
  lc_link link;
  char site[]; /* when tracing */
} lc_buffer;

/* Starts with one reference and no memory. */
lc_buffer *lc_buffer_new(lc_device *device, lc_space space, size_t bytes);
bool lc_buffer_allocate(lc_buffer *buffer);
/* Gives it external memory instead. */
void lc_buffer_adopt(lc_buffer *buffer, lc_external *external);
/* Makes its memory, if it has any, external. */
bool lc_buffer_export(lc_buffer *buffer);
/* Both new and allocate. */
lc_buffer *lc_buffer_allocated(lc_device *device, lc_space space, size_t bytes);

static inline lc_buffer *lc_buffer_retain(lc_buffer *buffer) {
  buffer->references++;
  return buffer;
}
/* Takes null too. */
void lc_buffer_drop(lc_buffer *buffer);

/* Makes every later use an error, and releases the memory as soon as nothing holds it. */
void lc_buffer_free(lc_buffer *buffer);
/* Makes every later use an error too, for values that are half written. The memory stays for as
   long as there are references, since the write's caller may not be done with it. */
static inline void lc_buffer_invalidate(lc_buffer *buffer) {
  buffer->holds += !buffer->freed;
  buffer->freed = true;
}
/* Whoever holds a buffer also has a reference to it. */
void lc_buffer_unhold(lc_buffer *buffer);

static inline bool lc_is_dead(const lc_buffer *buffer) {
  return buffer->references == 0 || (buffer->freed && buffer->holds == 0);
}
static inline bool lc_is_used(const lc_buffer *buffer) { return !lc_list_empty(&buffer->uses); }
void lc_join_dead(lc_buffer *buffer, lc_link *list);
void lc_leave_dead(lc_buffer *buffer);
/* Both have memory of one size, from the pool. */
static inline void lc_swap_blocks(lc_buffer *a, lc_buffer *b) {
  lc_block *block = a->block;
  a->block = b->block;
  b->block = block;
}

/* Gives back the memory alone. */
void lc_buffer_release(lc_buffer *buffer);
/* Gives back as much of a dead buffer as deferred work can spare. */
void lc_buffer_review(lc_buffer *buffer);

/* Whether code outside the module may read or write it between two calls. */
static inline bool lc_is_exposed(const lc_buffer *buffer) {
  return buffer->space == LC_PINNED_MEMORY || buffer->external || buffer->address_has_left;
}

static inline char *lc_buffer_address(const lc_buffer *buffer, int64_t offset) {
  return buffer->block ? buffer->block->data + offset : NULL;
}

#endif
