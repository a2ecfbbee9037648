#include "cuda/jit/compile_thread.h"

/* How many compilations are running, in all the process's states. */
static struct {
  pthread_mutex_t mutex;
  pthread_cond_t fell;
  int count;
} running = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};

static void count_running(int change) {
  pthread_mutex_lock(&running.mutex);
  running.count += change;
  pthread_cond_broadcast(&running.fell);
  pthread_mutex_unlock(&running.mutex);
}

static void hold_when_idle(void) {
  pthread_mutex_lock(&running.mutex);
  while (running.count > 0) pthread_cond_wait(&running.fell, &running.mutex);
}

static void let_go(void) { pthread_mutex_unlock(&running.mutex); }

static void await_idle(void) {
  hold_when_idle();
  let_go();
}

static void await_idle_at_thread_exit(void *unused) { await_idle(); }

static void guard_process(void) {
  pthread_atfork(hold_when_idle, let_go, let_go);
  atexit(await_idle);
}

/* NVRTC registers destructors as it goes, which would run before an atexit handler of ours. Those
   of the exiting thread's own variables come before them all. */
// NOLINTNEXTLINE(bugprone-reserved-identifier): glibc chooses this name.
int __cxa_thread_atexit_impl(void (*handler)(void *), void *argument, void *within_library);

static void *compile(void *argument) {
  lc_background *background = argument;
  background->image =
      lc_compile_program(&background->error, background->capability, &background->key);
  atomic_store(&background->done, true);
  count_running(-1);
  return NULL;
}

bool lc_start_compiling(lc_background *background, int capability, const lc_program_key *key) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, guard_process);
  if (!background->has_started || !pthread_equal(background->starter, pthread_self()))
    __cxa_thread_atexit_impl(await_idle_at_thread_exit, NULL, &running);
  background->starter = pthread_self();
  background->has_started = true;
  background->capability = capability;
  memcpy(&background->key, key, lc_program_key_bytes(key));
  atomic_store(&background->done, false);
  count_running(1);
  pthread_t thread;
  background->busy = lc_start_thread(&thread, compile, background);
  /* Neither an exiting process nor a forked child could join it. */
  if (background->busy) pthread_detach(thread);
  else count_running(-1);
  return background->busy;
}

char *lc_collect_compiled(lc_background *background) {
  pthread_mutex_lock(&running.mutex);
  while (!atomic_load(&background->done)) pthread_cond_wait(&running.fell, &running.mutex);
  pthread_mutex_unlock(&running.mutex);
  background->busy = false;
  return background->image;
}
