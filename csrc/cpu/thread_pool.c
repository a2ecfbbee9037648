#include "cpu/thread_pool.h"

#include <limits.h>
#include <unistd.h>

/* Waking a thread takes some tens of microseconds. */
#define NANOSECONDS_WORTH_SHARING 100000
#define NANOSECONDS_IN_A_PART 25000
/* An interrupt is seen between parts. Some items come with no estimate. */
#define NANOSECONDS_IN_THE_LONGEST_PART 5000000
#define MOST_ITEMS_IN_A_PART 65536

int lc_count_threads(lc_error *error) {
  const char *text = getenv("LUA_CUDA_THREADS");
  char *rest = NULL;
  int64_t cap = text && *text ? strtoll(text, &rest, 10) : INT_MAX;
  if (cap < 1 || (rest && *rest))
    return lc_fail(error, "LUA_CUDA_THREADS is '%.20s', not a count from 1", text);
  return (int)lc_min(cap, lc_count_cores());
}

/* A forked child has none of its parent's threads. */
static void start_afresh(lc_thread_pool *pool) {
  pool->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
  pool->has_work = pool->has_finished = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
  pool->started = 1;
  pool->process = getpid();
}

static bool furnish(lc_thread_pool *pool, lc_worker *worker) {
  worker->pool = pool;
  return worker->room || (worker->room = aligned_alloc(64, LC_WORKSPACE_BYTES));
}

lc_thread_pool *lc_thread_pool_new(lc_error *error, const lc_interrupt *interrupt) {
  int size = lc_count_threads(error);
  lc_thread_pool *pool =
      size ? lc_new(error, 1, sizeof *pool + (size_t)size * sizeof(lc_worker)) : NULL;
  if (!pool) return NULL;
  pool->size = size;
  pool->interrupt = interrupt;
  start_afresh(pool);
  if (furnish(pool, pool->workers)) return pool;
  free(pool);
  lc_fail_host_memory(error);
  return NULL;
}

void lc_thread_pool_close(lc_thread_pool *pool) {
  if (pool->process != getpid()) start_afresh(pool);
  pthread_mutex_lock(&pool->lock);
  pool->is_closing = true;
  pthread_cond_broadcast(&pool->has_work);
  pthread_mutex_unlock(&pool->lock);
  for (int i = 1; i < pool->started; i++) pthread_join(pool->workers[i].thread, NULL);
  for (int i = 0; i < pool->size; i++) free(pool->workers[i].room);
  free(pool);
}

static void take_parts(lc_thread_pool *pool, lc_task *job, lc_worker *worker) {
  for (int64_t first; (first = atomic_fetch_add(&pool->next, pool->grain)) < pool->count;) {
    if (lc_is_interrupted(worker)) return;
    if (worker->fault.error_site == 0) worker->faulted_in = first;
    job(pool->argument, worker, first, lc_min(first + pool->grain, pool->count));
  }
}

static void *serve(void *argument) {
  lc_worker *worker = argument;
  lc_thread_pool *pool = worker->pool;
  pthread_mutex_lock(&pool->lock);
  while (!pool->is_closing) {
    lc_task *job = pool->job;
    if (!job) {
      pthread_cond_wait(&pool->has_work, &pool->lock);
      continue;
    }
    pool->busy++;
    pthread_mutex_unlock(&pool->lock);
    take_parts(pool, job, worker);
    pthread_mutex_lock(&pool->lock);
    pool->job = NULL;
    if (--pool->busy == 0) pthread_cond_signal(&pool->has_finished);
  }
  pthread_mutex_unlock(&pool->lock);
  return NULL;
}

/* Where a thread cannot start, fewer do the work. */
static void start_threads(lc_thread_pool *pool, int64_t wanted) {
  if (pool->process != getpid()) start_afresh(pool);
  while (pool->started < wanted && furnish(pool, &pool->workers[pool->started])) {
    lc_worker *worker = &pool->workers[pool->started];
    if (!lc_start_thread(&worker->thread, serve, worker)) return;
    pool->started++;
  }
}

/* Only the calling thread can see an interrupt, so it keeps looking while it waits. */
static void await_workers(lc_thread_pool *pool) {
  while (pool->busy > 0) {
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_nsec += NANOSECONDS_IN_THE_LONGEST_PART;
    until =
        (struct timespec){until.tv_sec + until.tv_nsec / 1000000000, until.tv_nsec % 1000000000};
    if (pthread_cond_timedwait(&pool->has_finished, &pool->lock, &until) != 0)
      lc_is_interrupted(pool->workers);
  }
}

/* The caller waits only for those that woke in time to take a part. */
static void work_together(lc_thread_pool *pool, lc_task *job, int64_t threads) {
  start_threads(pool, threads);
  pthread_mutex_lock(&pool->lock);
  pool->job = job;
  pthread_mutex_unlock(&pool->lock);
  if (threads >= pool->started) pthread_cond_broadcast(&pool->has_work);
  else
    while (--threads > 0) pthread_cond_signal(&pool->has_work);
  take_parts(pool, job, pool->workers);
  pthread_mutex_lock(&pool->lock);
  pool->job = NULL;
  await_workers(pool);
  pthread_mutex_unlock(&pool->lock);
}

static void report_earliest_fault(lc_thread_pool *pool, int count) {
  const lc_worker *earliest = NULL;
  for (const lc_worker *each = pool->workers; each < pool->workers + count; each++)
    if (each->fault.error_site != 0 && (!earliest || each->faulted_in < earliest->faulted_in))
      earliest = each;
  if (!earliest) return;
  if (earliest->destination->error_site == 0) *earliest->destination = earliest->fault;
  for (int i = 0; i < count; i++) pool->workers[i].fault.error_site = 0;
}

void lc_run_in_parallel(lc_thread_pool *pool, lc_task *job, const void *argument, int64_t count,
                        double nanoseconds) {
  double worth = (double)count * nanoseconds / NANOSECONDS_WORTH_SHARING;
  int64_t threads = worth < 1 ? 1 : lc_min((int64_t)fmin(2 * worth, pool->size), count);
  int64_t longest = nanoseconds * MOST_ITEMS_IN_A_PART < NANOSECONDS_IN_THE_LONGEST_PART
                        ? MOST_ITEMS_IN_A_PART
                        : (int64_t)(NANOSECONDS_IN_THE_LONGEST_PART / nanoseconds) + 1;
  if (threads > 1) {
    pool->argument = argument;
    pool->count = count;
    pool->grain = lc_max((int64_t)(NANOSECONDS_IN_A_PART / nanoseconds),
                         lc_min(count / threads / 32 + 1, longest));
    pool->next = 0;
    work_together(pool, job, threads);
  } else {
    for (int64_t first = 0; first < count && !lc_is_interrupted(pool->workers); first += longest)
      job(argument, pool->workers, first, lc_min(first + longest, count));
  }
  report_earliest_fault(pool, threads > 1 ? pool->started : 1);
}
