/* What this layer installs in a context. */
#ifndef LC_HOOKS_H
#define LC_HOOKS_H

#include "device/device.h"

extern const lc_hooks lc_program_hooks;

#endif
