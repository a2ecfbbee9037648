/* Divides the window into programs, and chooses what they store. */
#ifndef LC_SCHEDULER_H
#define LC_SCHEDULER_H

#include "fusion/expression.h"

/* Computes all that is required among the oldest `count` expressions. Those that newer ones read
   have been kept. Gives the `plan_key` of the first. */
bool lc_run_plan(lc_pending *pending, int count, uint64_t *plan_key);
/* Notes that a value which was left unstored is wanted after all. */
void lc_note_wanted(lc_pending *pending, uint64_t plan_key);

#endif
