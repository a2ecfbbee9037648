/* Turns deferred expressions into programs, and keeps the kernels compiled from them. */
#ifndef LC_FUSE_H
#define LC_FUSE_H

#include "program/expression.h"

#define LC_MAX_FUSED_RESULTS 8

/* Evaluates as many of the call's inputs as it takes for the rest to make one kernel. */
bool lc_fit_one_kernel(const lc_call *call, lc_cost *cost);
/* Performs a call that has deferred inputs. */
bool lc_fuse_into(const lc_call *call, const lc_array *out);
/* Evaluates up to LC_MAX_FUSED_RESULTS buffers. Those of one shape share a kernel. */
bool lc_evaluate(lc_buffer *const *buffers, int count);
bool lc_prepare_read(lc_buffer *buffer);
void lc_fuser_close(lc_device *device);

#endif
