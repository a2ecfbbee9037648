#include "io/shares.h"

#include "base/host.h"

typedef struct {
  void (*run)(void *, int, int);
  void *argument;
  int number, count;
  pthread_t thread;
  bool has_thread;
} share;

static void *run_share(void *given) {
  const share *self = given;
  self->run(self->argument, self->number, self->count);
  return NULL;
}

void lc_run_shares(int count, void (*run)(void *, int, int), void *argument) {
  share shares[LC_MOST_SHARES];
  for (int i = 0; i < count; i++) {
    shares[i] = (share){run, argument, i, count};
    shares[i].has_thread = i > 0 && lc_start_thread(&shares[i].thread, run_share, &shares[i]);
  }
  for (int i = 0; i < count; i++)
    if (shares[i].has_thread) pthread_join(shares[i].thread, NULL);
    else run_share(&shares[i]);
}
