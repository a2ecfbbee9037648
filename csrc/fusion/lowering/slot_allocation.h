/* Where a program's values live, and which passes along a line compute them. */
#ifndef LC_SLOT_ALLOCATION_H
#define LC_SLOT_ALLOCATION_H

#include "device/program.h"

/* Turns inputs that are step numbers into slots. Fails if that takes more than `most` of them, or
   too many sweeps. */
bool lc_assign_slots(lc_program *program, lc_step *steps, int most);

#endif
