/* Each device keeps the plans of its latest Fourier transforms, and a graph keeps its own. */
#ifndef LC_FFT_PLANS_H
#define LC_FFT_PLANS_H

#include "device/device.h"

/* Gives a command the plan's code, owner and size of scratch. */
bool lc_use_plan(lc_device *device, const lc_transform *transform, lc_command *command);
/* Keeps so many of the latest. Returns whether there were more. */
bool lc_drop_plans(lc_device *device, int kept);

#endif
