#include "fusion/plans/plan_cache.h"

#include <stdlib.h>

#include "base/recent.h"
#include "fusion/plans/planned_program.h"
#include "fusion/plans/scheduler.h"

#define BUCKETS 1024
#define MOST_BYTES (4 << 20)

typedef struct plan {
  struct plan *next;
  uint64_t hash;
  uint64_t plan_key;     /* of its first expression */
  uint64_t expectations; /* as they were when it was made */
  lc_planned_program *programs;
  size_t bytes;
  int length;
  uint64_t words[];
} plan;

struct lc_plan_cache {
  plan *buckets[BUCKETS];
  lc_recent windows;
  size_t bytes;
  plan *making;
  lc_planned_program **end; /* of its programs */
  bool is_skipped;          /* the next window is what a plan left undone */
  lc_window_key key;
};

lc_plan_cache *lc_plan_cache_new(lc_error *error) {
  return lc_new(error, 1, sizeof(lc_plan_cache));
}

static void free_plan(plan *p) {
  for (lc_planned_program *program = p ? p->programs : NULL, *next; program; program = next) {
    next = program->next;
    free(program);
  }
  free(p);
}

static void drop(lc_plan_cache *cache, plan **link) {
  plan *dropped = *link;
  *link = dropped->next;
  cache->bytes -= dropped->bytes;
  free_plan(dropped);
}

static void drop_all(lc_plan_cache *cache) {
  for (plan **bucket = cache->buckets; bucket < cache->buckets + BUCKETS; bucket++)
    while (*bucket) drop(cache, bucket);
}

void lc_plan_cache_close(lc_plan_cache *cache) {
  if (cache) drop_all(cache);
  free(cache);
}

static plan **find(lc_plan_cache *cache) {
  const lc_window_key *key = &cache->key;
  plan **link = &cache->buckets[key->hash % BUCKETS];
  for (const plan *p; (p = *link); link = &(*link)->next)
    if (p->hash == key->hash && p->length == key->length &&
        memcmp(p->words, key->words, (size_t)key->length * sizeof *key->words) == 0)
      break;
  return link;
}

void lc_note_program(lc_plan_cache *cache, const lc_cone *cone, const lc_lowered *lowered) {
  if (!cache->making) return;
  *cache->end = cone ? lc_keep_program(&cache->key, cone, lowered, &cache->making->bytes) : NULL;
  if (*cache->end) {
    cache->end = &(*cache->end)->next;
  } else {
    free_plan(cache->making);
    cache->making = NULL;
  }
}

/* With no memory for the record, the plan is only run. */
static bool run_and_keep(lc_plan_cache *cache, lc_pending *pending, int count) {
  const lc_window_key *key = &cache->key;
  size_t bytes = sizeof(plan) + (size_t)key->length * sizeof *key->words;
  plan *made = cache->making = malloc(bytes);
  uint64_t unused;
  if (made) {
    *made = (plan){NULL, key->hash, 0, pending->expectations, NULL, bytes, key->length};
    memcpy(made->words, key->words, bytes - sizeof(plan));
    cache->end = &made->programs;
  }
  bool ok = lc_run_plan(pending, count, made ? &made->plan_key : &unused);
  if (!ok) lc_note_program(cache, NULL, NULL);
  if (!cache->making) return ok;
  cache->making = NULL;
  if (cache->bytes > MOST_BYTES) drop_all(cache);
  cache->bytes += made->bytes;
  *find(cache) = made;
  return true;
}

bool lc_run_cached_plan(lc_pending *pending, int count, bool *is_unfinished) {
  lc_plan_cache *cache = pending->plans;
  bool is_skipped = cache->is_skipped;
  *is_unfinished = cache->is_skipped = false;
  if (is_skipped || !lc_find_window_key(&cache->key, pending, count))
    return lc_run_plan(pending, count, &(uint64_t){0});
  plan **link = find(cache);
  if (*link && (*link)->expectations != pending->expectations) drop(cache, link);
  else if (*link) {
    for (int i = 0; i < count; i++) pending->window[i]->plan_key = (*link)->plan_key + (uint64_t)i;
    for (lc_planned_program *each = (*link)->programs; each; each = each->next) {
      if (!lc_rebind(each, &cache->key, pending)) {
        drop(cache, link);
        return *is_unfinished = cache->is_skipped = true;
      }
      if (!lc_run_again(each, pending)) return false;
    }
    return true;
  }
  if (lc_note_sighting(&cache->windows, cache->key.hash))
    return run_and_keep(cache, pending, count);
  return lc_run_plan(pending, count, &(uint64_t){0});
}
