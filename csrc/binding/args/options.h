/* The checker's reading of a table of options. */
#ifndef LC_OPTIONS_H
#define LC_OPTIONS_H

#include "binding/runtime/frame.h"

/* Sets `options_at`. The table follows the parameters, or stands in the place of an optional
   one. */
bool lc_find_options(lc_frame *frame, int given);
/* Pops the table into the slots. What it inherits counts too. */
bool lc_read_options(lc_frame *frame);
/* Refuses a list such as {a, b, axis = 2}, whose named key was meant for the function. */
bool lc_check_no_options_in(lc_frame *frame, int slot, int list);

#endif
