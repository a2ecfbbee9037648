/* The argument checker. Every call passes it, whether its body is in C or in Lua.

   It leaves one value on the stack for each parameter and then for each option, in the order of
   the signature, and after those whatever stands for "...". A place in that order is a slot. */
#ifndef LC_CHECKER_H
#define LC_CHECKER_H

#include "binding/runtime/frame.h"

/* Options that are inherited may run Lua. */
bool lc_check_arguments(lc_frame *frame);
/* Checks something that the slot's argument holds, at `index`, and normalizes it. */
bool lc_check_type(lc_frame *frame, int slot, int index, const char *type, lc_argument *actual);
/* Replaces numbers and lists with what a body in Lua gets: an integer, or a new list of them. */
void lc_normalize_arguments(lc_frame *frame);

#endif
