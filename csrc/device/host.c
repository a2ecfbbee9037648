#include "device/host.h"

#include <stdlib.h>
#include <unistd.h>

size_t lc_host_memory(void) {
  return (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
}

void *lc_new(lc_error *error, size_t count, size_t size) {
  void *memory = calloc(count ? count : 1, size);
  if (!memory) lc_fail_host_memory(error);
  return memory;
}
