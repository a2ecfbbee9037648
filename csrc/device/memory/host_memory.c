#include "device/memory/host_memory.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "shared/dtype.h"

typedef char text[8192];

/* A file that is missing reads as empty. */
static char *read_file(text contents, const char *folder, const char *name) {
  char path[PATH_MAX];
  int file = snprintf(path, sizeof path, "%s/%s", folder, name) < PATH_MAX
                 ? open(path, O_RDONLY | O_CLOEXEC)
                 : -1;
  contents[file < 0 ? 0 : lc_max(read(file, contents, sizeof(text) - 1), 0)] = '\0';
  if (file >= 0) close(file);
  return contents;
}

static int64_t number_after(const char *contents, const char *key, int64_t otherwise) {
  const char *found = strstr(contents, key);
  char *end;
  int64_t number = found ? strtoll(found += strlen(key), &end, 10) : 0;
  return found && end > found ? number : otherwise;
}

static void restrict_to(lc_host_memory *memory, int64_t total, int64_t available) {
  memory->total = (size_t)lc_min((int64_t)memory->total, total);
  memory->available = (size_t)lc_min((int64_t)memory->available, lc_max(available, 0));
}

/* What versions 1 and 2 of cgroups call the same things. */
typedef struct {
  const char *controller, *mount, *limit, *usage, *active_files, *inactive_files;
} cgroup_names;

static const cgroup_names versions[] = {
    {":memory:", "/sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes",
     "\ntotal_active_file", "\ntotal_inactive_file"},
    {"0::", "/sys/fs/cgroup", "memory.max", "memory.current", "\nactive_file", "\ninactive_file"}};

static void apply_cgroup(lc_host_memory *memory, const cgroup_names *names, const char *folder,
                         int64_t machine) {
  text contents;
  int64_t limit = number_after(read_file(contents, folder, names->limit), "", machine);
  if (limit >= machine) return;
  int64_t usage = number_after(read_file(contents, folder, names->usage), "", 0);
  read_file(contents, folder, "memory.stat");
  restrict_to(memory, limit,
              limit - usage + number_after(contents, names->active_files, 0) +
                  number_after(contents, names->inactive_files, 0));
}

/* Each ancestor's limit holds too. A container may have its own cgroup mounted as the top one. */
static void apply_cgroups(lc_host_memory *memory, const cgroup_names *names, const char *root,
                          const char *memberships, int64_t machine) {
  const char *own = strstr(memberships, names->controller);
  if (!own) return;
  own += strlen(names->controller);
  char folder[PATH_MAX];
  snprintf(folder, sizeof folder, "%s%s%.*s", root, names->mount, (int)strcspn(own, "\n"), own);
  for (char *top = folder + strlen(root) + strlen(names->mount), *end;; *end = '\0') {
    if (strcmp(top, "/") != 0) apply_cgroup(memory, names, folder, machine);
    if (!(end = strrchr(top, '/'))) return;
  }
}

lc_host_memory lc_read_host_memory(const char *root) {
  text contents;
  read_file(contents, root, "proc/meminfo");
  int64_t kib =
      number_after(contents, "MemTotal:", sysconf(_SC_PHYS_PAGES) * (getpagesize() / 1024));
  lc_host_memory memory = {(size_t)kib * 1024, (size_t)kib * 1024};
  restrict_to(
      &memory, kib * 1024,
      (number_after(contents, "MemAvailable:", kib) + number_after(contents, "SwapFree:", 0)) *
          1024);
  read_file(contents, root, "proc/self/cgroup");
  for (int i = 0; i < 2; i++) apply_cgroups(&memory, &versions[i], root, contents, kib * 1024);
  return memory;
}

bool lc_is_address_space_limited(void) {
  struct rlimit all, data;
  text mode;
  return getrlimit(RLIMIT_AS, &all) != 0 || getrlimit(RLIMIT_DATA, &data) != 0 ||
         all.rlim_cur != RLIM_INFINITY || data.rlim_cur != RLIM_INFINITY ||
         *read_file(mode, "/proc/sys/vm", "overcommit_memory") == '2';
}

size_t lc_untouched_bytes(char *block, size_t bytes) {
  unsigned char resident[4096];
  size_t page = (size_t)getpagesize(), skew = -(uintptr_t)block % page, untouched = 0,
         pages = bytes > skew ? (bytes - skew) / page : 0;
  for (size_t first = 0; first < pages; first += sizeof resident) {
    size_t count = pages - first < sizeof resident ? pages - first : sizeof resident;
    if (mincore(block + skew + first * page, count * page, resident) != 0) break;
    for (size_t i = 0; i < count; i++) untouched += ~resident[i] & 1;
  }
  return untouched * page;
}
