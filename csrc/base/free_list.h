/* Records of one size, kept for reuse. The collector frees arrays in bursts, which malloc serves so
   badly that it would take most of the time of a small operation. */
#ifndef LC_FREE_LIST_H
#define LC_FREE_LIST_H

#include <stdlib.h>

#include "base/error.h"

#ifdef __SANITIZE_ADDRESS__
#define LC_MAX_SPARES 0 /* reuse would hide mistakes */
#else
#define LC_MAX_SPARES 4096
#endif

typedef struct lc_spare {
  struct lc_spare *next;
} lc_spare;

typedef struct {
  lc_spare *first;
  int count;
} lc_spares;

/* The record is not initialised. */
static inline void *lc_take_spare(lc_error *error, lc_spares *spares, size_t bytes) {
  lc_spare *record = spares->first;
  if (record) *spares = (lc_spares){record->next, spares->count - 1};
  else if (!(record = malloc(bytes))) lc_fail_host_memory(error);
  return record;
}

static inline void lc_give_spare(lc_spares *spares, void *record) {
  if (spares->count >= LC_MAX_SPARES) {
    free(record);
    return;
  }
  ((lc_spare *)record)->next = spares->first;
  *spares = (lc_spares){record, spares->count + 1};
}

static inline void lc_free_spares(lc_spares *spares) {
  while (spares->first) free(lc_take_spare(NULL, spares, 0));
}

#endif
