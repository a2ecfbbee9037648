#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier): for sched_getaffinity
#include "cpu/thread_pool.h"

#include <sched.h>
#include <stdio.h>
#include <unistd.h>

/* Waking a thread takes some tens of microseconds. */
#define NANOSECONDS_WORTH_SHARING 100000
#define NANOSECONDS_IN_A_PART 25000
/* An interrupt is seen between parts. Some items come with no estimate. */
#define NANOSECONDS_IN_THE_LONGEST_PART 5000000
#define MOST_ITEMS_IN_A_PART 65536

/* A container may see all of a machine's cores, and have time on only a few. */
static int64_t cores_by_quota(void) {
  char line[64] = "", *period;
  FILE *file = fopen("/sys/fs/cgroup/cpu.max", "re");
  if (file && !fgets(line, sizeof line, file)) line[0] = '\0';
  if (file) fclose(file);
  int64_t quota = strtoll(line, &period, 10);
  return quota > 0 ? lc_ceil_div(quota, lc_max(strtoll(period, NULL, 10), 1)) : CPU_SETSIZE;
}

int lc_count_threads(lc_error *error) {
  const char *text = getenv("LUA_CUDA_THREADS");
  char *rest = NULL;
  int64_t cap = text && *text ? strtoll(text, &rest, 10) : CPU_SETSIZE;
  if (cap < 1 || (rest && *rest))
    return lc_fail(error, "LUA_CUDA_THREADS is '%.20s', not a count from 1", text);
  cpu_set_t cores;
  int allowed = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : CPU_SETSIZE;
  return (int)lc_min(lc_min(cap, allowed), cores_by_quota());
}

/* A forked child has none of its parent's threads. */
static void start_afresh(lc_crew *crew) {
  crew->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
  crew->has_work = crew->has_finished = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
  crew->started = 1;
  crew->process = getpid();
}

static bool furnish(lc_crew *crew, lc_worker *worker) {
  worker->crew = crew;
  return worker->room || (worker->room = aligned_alloc(64, LC_ROOM_BYTES));
}

lc_crew *lc_crew_new(lc_error *error, const lc_interrupt *interrupt) {
  int size = lc_count_threads(error);
  lc_crew *crew = size ? lc_new(error, 1, sizeof *crew + (size_t)size * sizeof(lc_worker)) : NULL;
  if (!crew) return NULL;
  crew->size = size;
  crew->interrupt = interrupt;
  start_afresh(crew);
  if (furnish(crew, crew->workers)) return crew;
  free(crew);
  lc_fail_host_memory(error);
  return NULL;
}

void lc_crew_close(lc_crew *crew) {
  if (crew->process != getpid()) start_afresh(crew);
  pthread_mutex_lock(&crew->lock);
  crew->is_closing = true;
  pthread_cond_broadcast(&crew->has_work);
  pthread_mutex_unlock(&crew->lock);
  for (int i = 1; i < crew->started; i++) pthread_join(crew->workers[i].thread, NULL);
  for (int i = 0; i < crew->size; i++) free(crew->workers[i].room);
  free(crew);
}

static void take_parts(lc_crew *crew, lc_chore *job, lc_worker *worker) {
  for (int64_t first; (first = atomic_fetch_add(&crew->next, crew->grain)) < crew->count;) {
    if (lc_is_interrupted(worker)) return;
    if (worker->fault.culprit == 0) worker->faulted_in = first;
    job(crew->argument, worker, first, lc_min(first + crew->grain, crew->count));
  }
}

static void *serve(void *argument) {
  lc_worker *worker = argument;
  lc_crew *crew = worker->crew;
  pthread_mutex_lock(&crew->lock);
  while (!crew->is_closing) {
    lc_chore *job = crew->job;
    if (!job) {
      pthread_cond_wait(&crew->has_work, &crew->lock);
      continue;
    }
    crew->busy++;
    pthread_mutex_unlock(&crew->lock);
    take_parts(crew, job, worker);
    pthread_mutex_lock(&crew->lock);
    crew->job = NULL;
    if (--crew->busy == 0) pthread_cond_signal(&crew->has_finished);
  }
  pthread_mutex_unlock(&crew->lock);
  return NULL;
}

/* Where a thread cannot start, fewer do the work. */
static void hire(lc_crew *crew, int64_t wanted) {
  if (crew->process != getpid()) start_afresh(crew);
  while (crew->started < wanted && furnish(crew, &crew->workers[crew->started])) {
    lc_worker *worker = &crew->workers[crew->started];
    if (!lc_start_thread(&worker->thread, serve, worker)) return;
    crew->started++;
  }
}

/* Only the calling thread can see an interrupt, so it keeps looking while it waits. */
static void await_workers(lc_crew *crew) {
  while (crew->busy > 0) {
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_nsec += NANOSECONDS_IN_THE_LONGEST_PART;
    until =
        (struct timespec){until.tv_sec + until.tv_nsec / 1000000000, until.tv_nsec % 1000000000};
    if (pthread_cond_timedwait(&crew->has_finished, &crew->lock, &until) != 0)
      lc_is_interrupted(crew->workers);
  }
}

/* The caller waits only for those that woke in time to take a part. */
static void work_together(lc_crew *crew, lc_chore *job, int64_t hands) {
  hire(crew, hands);
  pthread_mutex_lock(&crew->lock);
  crew->job = job;
  pthread_mutex_unlock(&crew->lock);
  if (hands >= crew->started) pthread_cond_broadcast(&crew->has_work);
  else
    while (--hands > 0) pthread_cond_signal(&crew->has_work);
  take_parts(crew, job, crew->workers);
  pthread_mutex_lock(&crew->lock);
  crew->job = NULL;
  await_workers(crew);
  pthread_mutex_unlock(&crew->lock);
}

static void report_earliest_fault(lc_crew *crew, int count) {
  const lc_worker *earliest = NULL;
  for (const lc_worker *each = crew->workers; each < crew->workers + count; each++)
    if (each->fault.culprit != 0 && (!earliest || each->faulted_in < earliest->faulted_in))
      earliest = each;
  if (!earliest) return;
  if (earliest->destination->culprit == 0) *earliest->destination = earliest->fault;
  for (int i = 0; i < count; i++) crew->workers[i].fault.culprit = 0;
}

void lc_share(lc_crew *crew, lc_chore *job, const void *argument, int64_t count,
              double nanoseconds) {
  double worth = (double)count * nanoseconds / NANOSECONDS_WORTH_SHARING;
  int64_t hands = worth < 1 ? 1 : lc_min((int64_t)fmin(2 * worth, crew->size), count);
  int64_t longest = nanoseconds * MOST_ITEMS_IN_A_PART < NANOSECONDS_IN_THE_LONGEST_PART
                        ? MOST_ITEMS_IN_A_PART
                        : (int64_t)(NANOSECONDS_IN_THE_LONGEST_PART / nanoseconds) + 1;
  if (hands > 1) {
    crew->argument = argument;
    crew->count = count;
    crew->grain = lc_max((int64_t)(NANOSECONDS_IN_A_PART / nanoseconds),
                         lc_min(count / hands / 32 + 1, longest));
    crew->next = 0;
    work_together(crew, job, hands);
  } else {
    for (int64_t first = 0; first < count && !lc_is_interrupted(crew->workers); first += longest)
      job(argument, crew->workers, first, lc_min(first + longest, count));
  }
  report_earliest_fault(crew, hands > 1 ? crew->started : 1);
}
