/* What each parameter of a user's kernel accepts. */
#ifndef LC_PARAMETER_H
#define LC_PARAMETER_H

#include "array/call.h"
#include "ops/jagged/pointers.h"

typedef struct {
  int type; /* an lc_dtype, LC_PARAMETER_VOID or LC_PARAMETER_STRUCT */
  int stars, lanes;
  bool is_const;
  int size, alignment; /* of the value, or of what a pointer points to */
} lc_parameter;

/* A pointer or a number has one of these. A null pointer, a vector and a struct have neither. */
typedef struct {
  lc_input input;
  const lc_pointers *pointers;
} lc_kernel_argument;

lc_parameter lc_parameter_of(int code, int size, int alignment);
/* The parameter's type, as C spells it. */
lc_text lc_parameter_text(const lc_parameter *parameter);
/* Turns an argument into an operand, or says why the parameter cannot take it. */
bool lc_bind(lc_error *error, const lc_parameter *parameter, const lc_kernel_argument *argument,
             lc_operand *operand);

#endif
