/* Writes a recipe as CUDA C++, made of the same functions as the interpreter is. */
#ifndef LC_CODEGEN_H
#define LC_CODEGEN_H

#include <stdio.h>

#include "cuda/jit/program_key.h"

#define LC_PROGRAM_KERNEL "program"

/* The kernel takes a job, without its steps. */
void lc_translate(FILE *file, const lc_recipe *recipe);

#endif
