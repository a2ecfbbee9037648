/* The threads that share a command's work with the calling one. They start when first needed. */
#ifndef LC_THREAD_POOL_H
#define LC_THREAD_POOL_H

#include <pthread.h>
#include <stdatomic.h>
#include <sys/types.h>

#include "device/backend.h"

/* Pages of it that are never touched cost nothing. */
#define LC_WORKSPACE_BYTES ((size_t)10 << 20)

typedef struct lc_worker {
  struct lc_thread_pool *pool;
  char *room; /* for one part of a job to use as it likes */
  pthread_t thread;
  lc_fault fault; /* its first in this job; see lc_own_fault */
  lc_fault *destination;
  int64_t faulted_in;
} lc_worker;

/* Does the items from `first` up to `end`. */
typedef void lc_task(const void *argument, lc_worker *worker, int64_t first, int64_t end);

typedef struct lc_thread_pool {
  int size, started; /* both count the calling thread, which is the first worker */
  pid_t process;
  pthread_mutex_t lock;
  pthread_cond_t has_work, has_finished;
  lc_task *job; /* null once no more workers may join in */
  const void *argument;
  int64_t count, grain;
  atomic_int_fast64_t next;
  int busy;
  bool is_closing;
  const lc_interrupt *interrupt; /* or null */
  atomic_bool is_interrupted;    /* the command that is running is to be left unfinished */
  lc_worker workers[];
} lc_thread_pool;

/* How many the process may use, or 0 with a reason. */
int lc_count_threads(lc_error *error);
lc_thread_pool *lc_thread_pool_new(lc_error *error, const lc_interrupt *interrupt);
void lc_thread_pool_close(lc_thread_pool *pool);

/* An item costs about `nanoseconds`, which decides only whether and how finely to share them
   out. */
void lc_run_in_parallel(lc_thread_pool *pool, lc_task *job, const void *argument, int64_t count,
                        double nanoseconds);

/* lc_run_in_parallel asks between parts. A job asks too where one item can take long, and then
   returns. */
static inline bool lc_is_interrupted(const lc_worker *worker) {
  lc_thread_pool *pool = worker->pool;
  if (worker == pool->workers && pool->interrupt &&
      pool->interrupt->is_due(pool->interrupt->argument, false))
    pool->is_interrupted = true;
  return atomic_load_explicit(&pool->is_interrupted, memory_order_relaxed);
}

/* What a worker reports to in place of `fault`, which may be null. That then gets the earliest. */
static inline lc_fault *lc_own_fault(lc_worker *worker, lc_fault *fault) {
  if (!fault) return NULL;
  worker->destination = fault;
  return &worker->fault;
}

#endif
