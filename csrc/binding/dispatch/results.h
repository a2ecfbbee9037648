/* The arrays among a function's results, which are the values from 2 up. */
#ifndef LC_RESULTS_H
#define LC_RESULTS_H

#include "binding/runtime/handle.h"

typedef bool lc_visitor(lc_frame *frame, lc_handle *handle);
/* Looks one level into tables, and stops when `visit` returns false. */
bool lc_visit_results(lc_frame *frame, lc_visitor *visit);
/* A body that makes a fused function's results ordinary, and returns them. Anything deeper in a
   table is computed when it is first used. */
int lc_claim_results(lc_frame *frame);

/* The same for a call on tracked arrays, whose one result is first on the stack. */
int lc_claim_result(lc_frame *frame);

/* A result that is the last view of an intermediate, made after that serial, owns its memory. */
static inline void lc_own_if_last(lc_array *result, uint64_t serial) {
  result->owner |= result->buffer->references == 1 && result->buffer->serial > serial;
}

#endif
