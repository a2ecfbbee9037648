/* The arrays among a function's results, which are the values from 2 up. */
#ifndef LC_RESULTS_H
#define LC_RESULTS_H

#include "binding/runtime/handle.h"

/* Looks one level into tables, and stops when `visit` returns false. */
bool lc_visit_results(lc_frame *frame, bool (*visit)(lc_handle *));
/* A body that makes a fused function's results ordinary, and returns them. Anything deeper in a
   table is computed when it is first used. */
int lc_claim_results(lc_frame *frame);

#endif
