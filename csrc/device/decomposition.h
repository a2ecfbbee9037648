/* The routines of linear algebra that LAPACK and cuSOLVER have in common. */
#ifndef LC_DECOMPOSITION_H
#define LC_DECOMPOSITION_H

#include "shared/dtype.h"

/* X(enumerator, name). Each overwrites `a`, and uses the rest of an lc_problem as said. */
#define LC_DECOMPOSITIONS(X) \
  X(LC_LU, "lu")             /* list: int32 pivots; left?: right-hand sides, then solutions */ \
  X(LC_CHOLESKY, "cholesky") /* in the lower triangle */ \
  X(LC_REFLECT, "reflect")   /* R and Householder vectors; list: their factors */ \
  X(LC_FORM_Q, "form_q")     /* from those vectors and factors */ \
  X(LC_EIGH, "eigh")         /* list: eigenvalues; left?: `a` again, for the vectors */ \
  X(LC_EIG, "eig")           /* list: eigenvalues, of a real matrix by parts; left?: vectors */ \
  X(LC_SVD, "svd")           /* of a tall matrix; list: singular values; left?: U; right?: V */
typedef enum { LC_DECOMPOSITIONS(LC_ENUMERATOR) } lc_decomposition;

/* One matrix of a batch, and those after it. All are stored by columns, and none is empty. */
typedef struct {
  lc_dtype dtype;
  int rows, columns;
  int length, left_columns; /* of `list` and `left` */
  int *status;              /* LAPACK's `info`, or -1 from an SVD that needs double precision */
  void *a, *list, *left, *right;
} lc_problem;

#endif
