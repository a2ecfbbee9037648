/* Random numbers within a program. */
#ifndef LC_CPU_DRAW_H
#define LC_CPU_DRAW_H

#include "device/command.h"

/* The numbers of a step, from the place `first` on. */
void lc_draw_run(char *out, const lc_step *step, const lc_draw *draw, int64_t first, int64_t count);

#endif
