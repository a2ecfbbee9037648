/* One kernel of a module, with its parameters. */
#ifndef LC_KERNEL_H
#define LC_KERNEL_H

#include "kernel/module.h"
#include "kernel/parameter.h"

typedef struct {
  lc_module *module;
  const char *name, *symbol;
  int arity;
  bool syncs_grid; /* so that it traps unless its launch is cooperative */
  lc_parameter parameters[LC_MAX_PARAMETERS];
  char texts[];
} lc_kernel;

/* It has no parameters yet, and a reference to the module. */
lc_kernel *lc_kernel_new(lc_error *error, lc_module *module, const char *name, const char *symbol);
/* Takes null too. */
void lc_kernel_close(lc_kernel *kernel);

/* The command has the size, an operand for each argument, and their bytes. A grid of no blocks is
   checked but not launched. */
bool lc_kernel_launch(lc_context *context, const lc_kernel *kernel,
                      const lc_kernel_argument *arguments, lc_command *command);

#endif
