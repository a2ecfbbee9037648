/* What a compiled program depends on: not its sizes, strides, addresses or numbers. */
#ifndef LC_PROGRAM_KEY_H
#define LC_PROGRAM_KEY_H

#include "cuda/interpreter/job.h"

/* Its padding is zeroed, so that recipes can be compared as bytes. */
typedef struct {
  uint8_t course, length, sweeps;
  uint8_t quads; /* that a thread has in hand at once */
  uint8_t lane_bits;
  bool across;
  bool full; /* every quad that any thread takes of a line has four elements */
  lc_layout layout;
  lc_sections at;
  bool means[LC_MAX_DETAILS];
  uint64_t flips[LC_MAX_DETAILS];
  lc_step steps[LC_MAX_STEPS];
} lc_recipe;

void lc_recipe_of(lc_recipe *recipe, const lc_job *job);
bool lc_is_transcendental(const lc_recipe *recipe);
/* Such a program lives on the caches, as a sparse product does. */
bool lc_gathers_in_tiles(const lc_recipe *recipe);

static inline size_t lc_recipe_bytes(const lc_recipe *recipe) {
  return offsetof(lc_recipe, steps) + recipe->length * sizeof(lc_step);
}

#endif
