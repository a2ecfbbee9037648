/* All that the plan of a window depends on, as words. Which arrays it reads, where a loop has got
   to in them, and most numbers are left out. */
#ifndef LC_WINDOW_KEY_H
#define LC_WINDOW_KEY_H

#include "fusion/expression.h"

#define LC_MOST_KEY_WORDS 8192

/* Offsets in the key count from `base`. */
typedef struct {
  lc_buffer *buffer;
  int64_t base;
} lc_binding;

typedef struct {
  int count, length, binding_count, number_count; /* of expressions, words and the rest */
  uint64_t hash;
  lc_rows *rows;
  uint64_t words[LC_MOST_KEY_WORDS];
  lc_binding bindings[LC_WINDOW * (LC_MAX_PARTS + 2)]; /* first the result at each place */
  uint64_t numbers[LC_WINDOW * LC_MAX_ARITY + 1];
} lc_window_key;

/* Of the oldest `count` expressions. Fails, with no error, for a window that has none. */
bool lc_find_window_key(lc_window_key *key, lc_pending *pending, int count);

#endif
