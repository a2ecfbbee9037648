/* Runs a program's steps, other than its folds and scans, over a tile of elements that stays in the
 * cache. */
#ifndef LC_TILE_H
#define LC_TILE_H

#include "cpu/interpreter/machine.h"

/* `count` contiguous values of a step's input, as `dtype`. */
const void *lc_fetch(lc_machine *machine, const lc_step *step, int input, lc_dtype dtype,
                     int64_t count);
void lc_run_step(lc_machine *machine, const lc_step *step, const lc_tile *tile);

#endif
