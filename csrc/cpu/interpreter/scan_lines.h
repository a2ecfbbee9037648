/* A program's running sums. */
#ifndef LC_SCAN_LINES_H
#define LC_SCAN_LINES_H

#include "cpu/interpreter/machine.h"

/* The tile has rows of `width` lines. Each `length` of them go on from the sums so far, or else
   begin their lines anew. */
void lc_scan_tile(lc_machine *machine, const lc_step *step, const lc_tile *tile, int64_t length,
                  int64_t width, bool begins);

#endif
