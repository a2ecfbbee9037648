#include "base/host.h"

#include <signal.h>
#include <stdlib.h>
#include <time.h>

double lc_seconds(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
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
