/* The routines of linear algebra that LAPACK and cuSOLVER have in common. */
#ifndef LC_DECOMPOSITION_H
#define LC_DECOMPOSITION_H

#include "shared/dtype.h"

/* Each overwrites `a`, and uses the rest of an lc_problem as said. */
typedef enum {
  LC_LU,       /* list: int32 pivots; left?: right-hand sides, then solutions */
  LC_CHOLESKY, /* in the lower triangle */
  LC_REFLECT,  /* R and Householder vectors; list: their factors */
  LC_FORM_Q,   /* from those vectors and factors */
  LC_EIGH,     /* list: eigenvalues; left?: `a` again, for the vectors */
  LC_EIG,      /* list: eigenvalues, of a real matrix by parts; left?: vectors */
  LC_SVD       /* of a tall matrix; list: singular values; left?: U; right?: V */
} lc_decomposition;

/* One matrix of a batch, and those after it. All are stored by columns, and none is empty. */
typedef struct {
  lc_dtype dtype;
  int rows, columns;
  int length, left_columns; /* of `list` and `left` */
  int *status;              /* LAPACK's `info`, or -1 from an SVD that needs double precision */
  void *a, *list, *left, *right;
} lc_problem;

#endif
