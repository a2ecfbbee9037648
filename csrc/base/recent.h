/* The hashes that came lately. A cache takes only what comes a second time. */
#ifndef LC_RECENT_H
#define LC_RECENT_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* It starts as all zeros. */
typedef struct {
  uint64_t sets[256][4];
} lc_recent;

/* Returns whether it has come before. */
static inline bool lc_note_sighting(lc_recent *recent, uint64_t hash) {
  uint64_t *set = recent->sets[hash >> 56];
  if (set[0] == hash || set[1] == hash || set[2] == hash || set[3] == hash) return true;
  memmove(set + 1, set, 3 * sizeof *set);
  set[0] = hash;
  return false;
}

#endif
