/* Cuts the shape of a program that folds into tiles. Long lines are folded by halves, so that
   rounding errors do not pile up. Where the cuts go depends only on the shape and the rows. */
#ifndef LC_CPU_FOLDS_H
#define LC_CPU_FOLDS_H

#include "cpu/interpreter/tile.h"

void lc_run_folds(lc_thread_pool *pool, const lc_survey *survey);

#endif
