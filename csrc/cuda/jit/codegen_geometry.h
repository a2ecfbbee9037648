/* The sizes and strides in a program's source: parameters, or constants if it is exact. */
#ifndef LC_CODEGEN_GEOMETRY_H
#define LC_CODEGEN_GEOMETRY_H

#include <stdio.h>

#include "cuda/jit/program_key.h"

/* Declares `walk` and `lines`, ai for operand i, and bi for breakpoint i. */
void lc_write_geometry(FILE *file, const lc_program_key *key);

static inline int lc_accessor_at(const lc_program_key *key, int operand) {
  return key->at.accessors + operand * 8 * (1 + key->layout.ndim);
}

#endif
