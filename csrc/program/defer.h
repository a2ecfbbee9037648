/* When deferred operations are evaluated. */
#ifndef LC_DEFER_H
#define LC_DEFER_H

#include "program/fuse.h"

bool lc_may_defer(const lc_call *call);
bool lc_defer(const lc_call *call, lc_array *result);
bool lc_prepare_write(lc_buffer *buffer);
bool lc_evaluate_all(lc_context *context);

#endif
