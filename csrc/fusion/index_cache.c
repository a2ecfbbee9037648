#include "fusion/index_cache.h"

#include "array/shape.h"

static uint64_t hash_of(uint64_t hash, const lc_index *index, const lc_shape *shape) {
  hash = hash * 31 + (uint64_t)index->offset;
  for (int d = 0; d < shape->ndim; d++)
    hash = (hash * 31 + (uint64_t)index->stride[d]) * 31 + (uint64_t)shape->dim[d];
  for (int i = 0; i < index->count; i++)
    hash = hash * 31 + (uint64_t)index->breakpoints[i].start +
           (uint64_t)index->breakpoints[i].jump * 7;
  return hash * 0x9e3779b97f4a7c15;
}

static bool are_same(const lc_index *a, const lc_index *b) {
  return memcmp(a, b, lc_index_bytes(a)) == 0;
}

/* A pair of places spares most collisions. The newer of the two is the first. */
bool lc_compose_again(lc_index_cache *cache, lc_index *out, const lc_index *outer,
                      const lc_shape *domain, const lc_index *inner, const lc_shape *shape) {
  uint64_t hash = hash_of(hash_of(0, outer, domain), inner, shape);
  __typeof__(**cache->entries) *pair = cache->entries[(hash >> 40) % LC_CACHED_INDICES],
                               *entry = pair;
  while (entry < pair + 2 &&
         !(entry->is_known && are_same(outer, &entry->outer) && are_same(inner, &entry->inner) &&
           lc_same_shape(domain, &entry->domain) && lc_same_shape(shape, &entry->shape)))
    entry++;
  if (entry == pair + 2) {
    pair[1] = *(entry = pair);
    entry->domain = *domain;
    entry->shape = *shape;
    memcpy(&entry->outer, outer, lc_index_bytes(outer));
    memcpy(&entry->inner, inner, lc_index_bytes(inner));
    entry->is_known = true;
    entry->composes = lc_compose(&entry->both, outer, domain, inner, shape);
  }
  if (entry->composes) memcpy(out, &entry->both, lc_index_bytes(&entry->both));
  return entry->composes;
}
