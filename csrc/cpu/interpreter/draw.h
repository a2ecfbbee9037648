/* Random numbers within a program. */
#ifndef LC_CPU_DRAW_H
#define LC_CPU_DRAW_H

#include "cpu/interpreter/vector_math.h"

/* The numbers of a step, from the place `first` on. */
void lc_draw_run(const lc_maths *maths, char *out, const lc_step *step, const lc_draw *draw,
                 int64_t first, int64_t count);

#endif
