/* What to write in place of an argument that another library would take. Each gives "; " and the
   hint, or nothing. */
#ifndef LC_HINTS_H
#define LC_HINTS_H

#include "binding/runtime/frame.h"

lc_text lc_hint_for(const lc_frame *frame, int slot, int index);
lc_text lc_hint_for_option(const char *key);

#endif
