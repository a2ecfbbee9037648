/* Runs a program, a tile of elements at a time. */
#ifndef LC_INTERPRETER_PROGRAM_H
#define LC_INTERPRETER_PROGRAM_H

#include "cpu/interpreter/tile.h"

void lc_cpu_run_program(lc_thread_pool *pool, lc_maths *maths, const lc_command *command);

#endif
