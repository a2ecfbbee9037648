/* Transcendental functions of whole vectors, from glibc's libmvec where the machine has that. */
#ifndef LC_VECTOR_MATH_H
#define LC_VECTOR_MATH_H

#include "device/backend.h"

/* X(operation, name in C). Those left out would miss results that a script expects to be exact,
   such as log2(8). So do the last two, at cos(0), and they serve only for random numbers. */
#define LC_VECTOR_FUNCTIONS(X) \
  X(LC_EXP, exp) \
  X(LC_LOG, log) \
  X(LC_TANH, tanh) \
  X(LC_EXPM1, expm1) \
  X(LC_LOG1P, log1p) \
  X(LC_ERF, erf) \
  X(LC_ERFC, erfc) \
  X(LC_SIN, sin) \
  X(LC_COS, cos)

typedef struct {
#define LC_VECTOR_PAIR(op, name) void (*name##_of[2])(void); /* float, then double */
  LC_VECTOR_FUNCTIONS(LC_VECTOR_PAIR)
  bool is_sought;
  int vector_bytes; /* 0 where there is no library */
} lc_maths;

/* Does nothing after the first time. */
void lc_open_maths(lc_maths *maths);
/* Gives false, having done nothing, for an operation that the library does not take. */
bool lc_apply_maths(const lc_maths *maths, lc_op op, lc_dtype dtype, void *out, const void *in,
                    int64_t count);

#endif
