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
  bool is_unfinished; /* so the next window is only what a plan left undone */
  lc_window_key key;
};

lc_plan_cache *lc_plan_cache_new(lc_error *error) {
  return lc_new(error, 1, sizeof(lc_plan_cache));
}

static void drop(lc_plan_cache *cache, plan **link) {
  plan *dropped = *link;
  *link = dropped->next;
  cache->bytes -= dropped->bytes;
  lc_free_programs(dropped->programs);
  free(dropped);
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

/* With no memory for the record, the plan is only run. */
static bool run_and_keep(lc_plan_cache *cache, lc_pending *pending, int count) {
  const lc_window_key *key = &cache->key;
  size_t key_bytes = (size_t)key->length * sizeof *key->words;
  lc_plan_draft draft = {key, NULL, &draft.first, sizeof(plan) + key_bytes};
  uint64_t plan_key;
  pending->draft = &draft;
  bool ok = lc_run_plan(pending, count, &plan_key);
  pending->draft = NULL;
  plan *made = ok && !draft.is_spoiled ? malloc(sizeof *made + key_bytes) : NULL;
  if (!made) {
    lc_free_programs(draft.first);
    return ok;
  }
  *made = (plan){NULL,        key->hash,   plan_key,   pending->expectations,
                 draft.first, draft.bytes, key->length};
  memcpy(made->words, key->words, key_bytes);
  if (cache->bytes > MOST_BYTES) drop_all(cache);
  cache->bytes += made->bytes;
  *find(cache) = made;
  return true;
}

static bool run_again(lc_plan_cache *cache, lc_pending *pending, plan **link) {
  for (int i = 0; i < cache->key.count; i++)
    pending->window[i]->plan_key = (*link)->plan_key + (uint64_t)i;
  for (lc_planned_program *each = (*link)->programs; each; each = each->next) {
    if (!lc_rebind(each, &cache->key, pending)) {
      drop(cache, link);
      return cache->is_unfinished = true;
    }
    if (!lc_run_again(each, pending)) return false;
  }
  return true;
}

bool lc_run_cached_plan(lc_pending *pending, int count, bool *is_unfinished) {
  lc_plan_cache *cache = pending->plans;
  bool has_key = !cache->is_unfinished && lc_find_window_key(&cache->key, pending, count);
  plan **link = has_key ? find(cache) : &(plan *){NULL};
  bool is_kept = *link && (*link)->expectations == pending->expectations;
  if (*link && !is_kept) drop(cache, link);
  cache->is_unfinished = false;
  bool ok = is_kept ? run_again(cache, pending, link)
            : has_key && lc_note_sighting(&cache->windows, cache->key.hash)
                ? run_and_keep(cache, pending, count)
                : lc_run_plan(pending, count, &(uint64_t){0});
  *is_unfinished = cache->is_unfinished;
  return ok;
}
