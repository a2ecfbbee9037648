/* Cuts the shape of a program that has no fold into tiles. */
#ifndef LC_CPU_ELEMENTS_H
#define LC_CPU_ELEMENTS_H

#include "cpu/interpreter/tile.h"

void lc_run_elements(lc_thread_pool *pool, const lc_survey *survey);

#endif
