/* A source of kernels: compiled once, and loaded on each device that uses it. */
#ifndef LC_MODULE_H
#define LC_MODULE_H

#include "array/array.h"

typedef struct lc_module lc_module;

/* Copies the source. The module starts with one reference, and begins with an lc_counted. */
lc_module *lc_module_new(lc_context *context, const lc_source *source);
const char *lc_module_symbols(const lc_module *module);
/* The back end's code for one of its kernels, which the module keeps. */
void *lc_module_kernel(lc_module *module, lc_device *device, const char *symbol);
/* Copies an array to the start of a variable that has room for it, or the reverse. */
bool lc_copy_variable(lc_module *module, const char *symbol, const lc_array *array, bool reads);

#endif
