/* The one point that every call of a primitive passes. */
#ifndef LC_CALL_PRIMITIVE_H
#define LC_CALL_PRIMITIVE_H

#include "binding/runtime/frame.h"

/* The body of them all. It makes the result's userdata, gives the implementation its arguments as C
   sees them, and returns the result. */
int lc_call_primitive(lc_frame *frame);

/* Whether the result is a Lua value. */
static inline bool lc_gives_value(const lc_frame *frame, lc_primitive_kind kind) {
  if (kind != LC_REDUCTION) return kind == LC_ELEMENTWISE && !frame->last_object;
  for (int slot = 2; slot <= frame->function->signature.count; slot++)
    if (frame->actuals[slot].given) return false;
  return true;
}

#endif
