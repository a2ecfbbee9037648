#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier): for sched_getaffinity
#include "base/host.h"

#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "shared/dtype.h"

double lc_seconds(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

/* A container may see all of a machine's cores, and have time on only a few. */
static int64_t cores_by_quota(void) {
  char line[64] = "", *period;
  FILE *file = fopen("/sys/fs/cgroup/cpu.max", "re");
  if (file && !fgets(line, sizeof line, file)) line[0] = '\0';
  if (file) fclose(file);
  int64_t quota = strtoll(line, &period, 10);
  return quota > 0 ? lc_ceil_div(quota, lc_max(strtoll(period, NULL, 10), 1)) : CPU_SETSIZE;
}

int lc_count_cores(void) {
  cpu_set_t cores;
  int allowed = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : CPU_SETSIZE;
  return (int)lc_min(allowed, cores_by_quota());
}

bool lc_start_thread(pthread_t *thread, void *(*run)(void *), void *argument) {
  sigset_t all, own;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &own);
  int failure = pthread_create(thread, NULL, run, argument);
  pthread_sigmask(SIG_SETMASK, &own, NULL);
  return !failure;
}

void *lc_new(lc_error *error, size_t count, size_t size) {
  void *memory = calloc(count ? count : 1, size);
  if (!memory) lc_fail_host_memory(error);
  return memory;
}
