/* How much memory a command goes through. */
#ifndef LC_BYTES_MOVED_H
#define LC_BYTES_MOVED_H

#include "device/command.h"

/* The bytes of its operands that a built-in operation reads and writes, each counted once. */
int64_t lc_traffic(const lc_command *command);

#endif
