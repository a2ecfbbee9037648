/* Each device keeps the plans of its latest routines, and a graph keeps its own. */
#ifndef LC_LIBRARY_PLANS_H
#define LC_LIBRARY_PLANS_H

#include "device/device.h"

/* Gives a command the plan's code, owner and size of scratch. The code is null if the back end has
   declined the routine. */
bool lc_use_plan(lc_device *device, const lc_routine *routine, lc_command *command);
/* Keeps so many of the latest Fourier plans, which unlike the others hold much of the device's
   memory. Returns whether there were more. */
bool lc_drop_plans(lc_device *device, int kept);
void lc_close_plans(lc_device *device);

#endif
