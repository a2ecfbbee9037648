/* Cuts a program's shape into tiles, and folds over them. Long lines are folded by halves, so that
   rounding errors do not pile up. Where the cuts go depends only on the shape and the rows. */
#ifndef LC_INTERPRETER_PROGRAM_H
#define LC_INTERPRETER_PROGRAM_H

#include "cpu/interpreter/tile.h"

void lc_cpu_run_program(lc_thread_pool *pool, lc_maths *maths, const lc_command *command);

#endif
