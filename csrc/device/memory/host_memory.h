/* How much of the host's memory the process can have. Linux promises more than that, and kills the
   process that then uses it. */
#ifndef LC_HOST_MEMORY_H
#define LC_HOST_MEMORY_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
  size_t total, available; /* the second includes free swap, and files that are only cached */
} lc_host_memory;

/* The least that the machine and each of the process's cgroups allow. /proc and /sys are looked for
   under `root`, which is "" except in the specs. */
lc_host_memory lc_read_host_memory(const char *root);
/* Whether malloc may fail for the process, by `ulimit` or because overcommitting is turned off. */
bool lc_is_address_space_limited(void);
/* How much of a block has been promised, but has no pages yet. */
size_t lc_untouched_bytes(char *block, size_t bytes);

#endif
