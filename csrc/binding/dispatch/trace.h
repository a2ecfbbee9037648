/* A composition decides what to do from its arguments' dtypes, shapes and Lua values. So when a
   call recurs, the primitives that it makes are kept, and later calls run those with no Lua. One
   that calls anything else, waits, or writes to an argument has no trace, nor has one
   on tracked arrays, and in eager mode none has. */
#ifndef LC_TRACE_H
#define LC_TRACE_H

#include "binding/runtime/handle.h"

typedef struct lc_trace lc_trace;

/* Pushes the call's trace, or an empty one if it is time to make that, or else nothing. */
typedef enum { LC_UNTRACED, LC_TO_BE_TRACED, LC_TRACED } lc_trace_status;
lc_trace_status lc_push_trace(lc_frame *frame, lc_form form);
/* Runs the one on top of the stack. */
lc_body lc_run_trace;

/* These two are for calls that a composition makes. `written` is the slot of `out`, or 0. */
void lc_trace_primitive(const lc_frame *frame, const lc_array *out, int written);
void lc_spoil_trace(const lc_frame *frame);
/* The trace is first on the stack, and the composition's results follow it. */
void lc_keep_trace(lc_frame *frame);

#endif
