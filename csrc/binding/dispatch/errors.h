/* How a body's failure becomes a Lua error, once a collection has not cured it. */
#ifndef LC_ERRORS_H
#define LC_ERRORS_H

#include "binding/runtime/frame.h"

/* Runs a body, and raises its failure. A body that has called Lua must not run twice, so it ends
   with one of these two. */
int lc_attempt(lc_frame *frame, lc_body *body);
int lc_raise(lc_frame *frame);

#endif
