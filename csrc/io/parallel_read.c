#include "io/parallel_read.h"

#include <errno.h>
#include <sched.h>
#include <unistd.h>

#include "base/host.h"

#define SHARE (128 << 10)

static int read_fully(int file, char *to, int64_t bytes, int64_t position) {
  for (ssize_t got; bytes > 0; to += got, position += got, bytes -= got) {
    do got = pread(file, to, (size_t)bytes, position);
    while (got < 0 && errno == EINTR);
    if (got <= 0) return got < 0 ? errno : -1;
  }
  return 0;
}

/* Reads a share if one is left, and otherwise lets others run. It has the lock before and after. */
static void take_turn(lc_readers *self) {
  int64_t bytes = self->left < SHARE ? self->left : SHARE, position = self->position;
  char *to = self->to;
  if (bytes > 0) self->to += bytes, self->position += bytes, self->left -= bytes, self->busy++;
  pthread_mutex_unlock(&self->lock);
  int failure = read_fully(self->file, to, bytes, position);
  if (bytes == 0) sched_yield();
  pthread_mutex_lock(&self->lock);
  self->busy -= bytes > 0;
  if (failure) self->failure = failure;
}

static void *help(void *readers) {
  lc_readers *self = readers;
  pthread_mutex_lock(&self->lock);
  while (!self->is_over) take_turn(self);
  pthread_mutex_unlock(&self->lock);
  return NULL;
}

void lc_start_readers(lc_readers *self, int file, int64_t position) {
  *self = (lc_readers){file, .lock = PTHREAD_MUTEX_INITIALIZER, .position = position};
  for (int spare = lc_count_cores() - 1; self->count < spare && self->count < LC_MOST_READERS &&
                                         lc_start_thread(&self->threads[self->count], help, self);)
    self->count++;
}

int lc_read_together(lc_readers *self, void *to, int64_t bytes) {
  pthread_mutex_lock(&self->lock);
  self->to = to;
  self->left = bytes;
  while (self->left > 0 || self->busy > 0) take_turn(self);
  int failure = self->failure;
  pthread_mutex_unlock(&self->lock);
  return failure;
}

void lc_stop_readers(lc_readers *self) {
  pthread_mutex_lock(&self->lock);
  self->is_over = true;
  pthread_mutex_unlock(&self->lock);
  for (int i = 0; i < self->count; i++) pthread_join(self->threads[i], NULL);
}
