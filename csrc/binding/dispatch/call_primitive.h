/* The one point that every call of a primitive passes. */
#ifndef LC_CALL_PRIMITIVE_H
#define LC_CALL_PRIMITIVE_H

#include "binding/runtime/frame.h"

/* Whether the frame's primitive takes its arguments, which have been checked. */
bool lc_primitive_applies(lc_frame *frame);
bool lc_primitive_takes_complex(lc_frame *frame);
/* The body of them all. It makes the result's userdata, gives the implementation its arguments as C
   sees them, and returns the result. */
int lc_call_primitive(lc_frame *frame);

#endif
