/* Compositions of indices, kept because a loop asks for the same ones at every step. */
#ifndef LC_INDEX_CACHE_H
#define LC_INDEX_CACHE_H

#include "fusion/index.h"

#define LC_CACHED_INDICES 256

/* It starts as all zeros. */
typedef struct {
  struct {
    lc_shape domain, shape;
    lc_index outer, inner, both;
    bool is_known, composes;
  } entries[LC_CACHED_INDICES][2];
} lc_index_cache;

/* As lc_compose. */
bool lc_compose_again(lc_index_cache *cache, lc_index *out, const lc_index *outer,
                      const lc_shape *domain, const lc_index *inner, const lc_shape *shape);

#endif
