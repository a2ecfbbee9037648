/* The one point that every call of a primitive passes. */
#ifndef LC_CALL_PRIMITIVE_H
#define LC_CALL_PRIMITIVE_H

#include "binding/runtime/frame.h"

/* The body of them all. It makes the result's userdata, gives the implementation its arguments as C
   sees them, and returns the result. */
int lc_call_primitive(lc_frame *frame);

#endif
