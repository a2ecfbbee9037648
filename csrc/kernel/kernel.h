/* Users' own kernels: compiled once, loaded on each device that launches them. */
#ifndef LC_KERNEL_H
#define LC_KERNEL_H

#include "kernel/parameter.h"

typedef struct lc_kernel lc_kernel;

/* Copies the source. The kernel starts with one reference. */
lc_kernel *lc_kernel_new(lc_context *context, const lc_source *source);
/* Takes null too. */
void lc_kernel_drop(lc_kernel *kernel);

const char *lc_kernel_name(const lc_kernel *kernel);
int lc_kernel_arity(const lc_kernel *kernel);
const lc_parameter *lc_kernel_parameter(const lc_kernel *kernel, int index);
/* `bound` has an operand for each argument. A grid of no blocks is checked but not launched. */
bool lc_kernel_launch(lc_kernel *kernel, lc_launch_size size, const lc_argument *arguments,
                      lc_operand *bound);

#endif
