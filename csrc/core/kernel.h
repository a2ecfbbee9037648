/* Users' own kernels: compiled once, loaded on each device that launches them. */
#ifndef LC_KERNEL_H
#define LC_KERNEL_H

#include "core/elementwise.h"
#include "core/pointers.h"

typedef struct {
  int type; /* an lc_dtype, LC_PARAMETER_VOID or LC_PARAMETER_UNKNOWN */
  int stars, lanes;
  bool is_const;
} lc_parameter;

typedef struct lc_kernel lc_kernel;

/* One of these is set. */
typedef struct {
  lc_input input;
  const lc_pointers *pointers;
} lc_argument;

/* Copies the source. The kernel starts with one reference. */
lc_kernel *lc_kernel_new(lc_context *context, const lc_source *source);
void lc_kernel_retain(lc_kernel *kernel);
/* Takes null too. */
void lc_kernel_drop(lc_kernel *kernel);

const char *lc_kernel_name(const lc_kernel *kernel);
int lc_kernel_arity(const lc_kernel *kernel);
const lc_parameter *lc_kernel_parameter(const lc_kernel *kernel, int index);
/* The parameter's type, as C spells it. */
lc_text lc_parameter_text(const lc_parameter *parameter);
/* Turns an argument into an operand, or says why the parameter cannot take it. */
bool lc_bind(lc_error *error, const lc_parameter *parameter, const lc_argument *argument,
             lc_operand *operand);
/* `bound` has an operand for each argument. A grid of no blocks is checked but not launched. */
bool lc_kernel_launch(lc_kernel *kernel, lc_launch_size size, const lc_argument *arguments,
                      lc_operand *bound);

#endif
