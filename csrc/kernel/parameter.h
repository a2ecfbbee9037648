/* What each parameter of a user's kernel accepts. */
#ifndef LC_PARAMETER_H
#define LC_PARAMETER_H

#include "array/call.h"
#include "ops/pointers.h"

typedef struct {
  int type; /* an lc_dtype, LC_PARAMETER_VOID or LC_PARAMETER_UNKNOWN */
  int stars, lanes;
  bool is_const;
} lc_parameter;

/* One of these is set. */
typedef struct {
  lc_input input;
  const lc_pointers *pointers;
} lc_argument;

/* The parameter's type, as C spells it. */
lc_text lc_parameter_text(const lc_parameter *parameter);
/* Turns an argument into an operand, or says why the parameter cannot take it. */
bool lc_bind(lc_error *error, const lc_parameter *parameter, const lc_argument *argument,
             lc_operand *operand);

#endif
