/* Writes a program as CUDA C++, made of the same functions as the interpreter is. */
#ifndef LC_CODEGEN_H
#define LC_CODEGEN_H

#include <stdio.h>

#include "cuda/jit/program_key.h"

#define LC_PROGRAM_KERNEL "program"

/* The kernel takes a job, without its steps. */
void lc_generate_source(FILE *file, const lc_program_key *key);

#endif
