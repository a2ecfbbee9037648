/* nvrtc-worker, which answers one request and ends. NVRTC takes over signals, changes the stack
   limit, and survives neither exit nor fork, so it gets a process of its own. */
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier): for POLLRDHUP
#include <dirent.h>
#include <poll.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "cuda/jit/cache_key.h"
#include "cuda/jit/disk_cache.h"
#include "cuda/jit/worker/nvrtc.h"

#define NICENESS 10

/* It may outlive the host, and must not keep the host's pipes and sockets open. */
static void close_inherited_files(void) {
  DIR *files = opendir("/proc/self/fd");
  if (!files) return;
  for (const struct dirent *file; (file = readdir(files));) {
    int number = (int)strtol(file->d_name, NULL, 10);
    if (number > LC_WORKER_SOCKET && number != dirfd(files)) close(number);
  }
  closedir(files);
}

static void *exit_on_hangup(void *unused) {
  poll(&(struct pollfd){LC_WORKER_SOCKET, POLLRDHUP}, 1, -1);
  _exit(EXIT_FAILURE);
}

/* A user's source may take any time, so it is given up when nobody waits for it. A program takes
   about a second, and is worth having for the next run; nothing waits for it, so it gives way. */
static void schedule(const lc_request *request) {
  if (request->kind == LC_ASK_MODULE) lc_start_thread(&(pthread_t){0}, exit_on_hangup, NULL);
  else setpriority(PRIO_PROCESS, 0, NICENESS);
}

static bool has_key(const lc_request *request, lc_bytes encoded, lc_bytes key) {
  lc_bytes now = {0};
  bool is_same = lc_cache_key(request, encoded, &now) && now.size == key.size &&
                 memcmp(now.data, key.data, key.size) == 0;
  free(now.data);
  return is_same;
}

/* A header that changes meanwhile keeps the result out of the cache. */
static bool answer(lc_error *error, lc_bytes encoded, lc_bytes *reply) {
  lc_request request;
  if (!lc_decode_request(error, encoded, &request)) return false;
  schedule(&request);
  lc_bytes key = {0};
  const char *library;
  bool may_store = lc_cache_key(&request, encoded, &key),
       ok = lc_run_nvrtc(error, &request, reply, &library);
  if (ok && may_store && has_key(&request, encoded, key)) lc_disk_cache_store(key, library, *reply);
  free(key.data);
  free((void *)request.source.flags);
  return ok;
}

/* It starts with all signals blocked, and with those ignored that the host ignores. */
static void restore_signals(void) {
  sigset_t none;
  for (int number = 1; number <= SIGRTMAX; number++)
    signal(number, number == SIGXFSZ ? SIG_IGN : SIG_DFL);
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, NULL);
}

int main(void) {
  static lc_error error;
  lc_bytes request = {0}, reply = {0};
  restore_signals();
  if (!lc_receive_bytes(LC_WORKER_SOCKET, &request)) {
    fputs("nvrtc-worker is started by the cuda module, and is of no use by itself\n", stderr);
    _exit(EXIT_FAILURE);
  }
  close_inherited_files();
  bool ok =
      answer(&error, request, &reply) || lc_encode_reply(error.message, (lc_bytes){0}, &reply);
  _exit(ok && lc_send_bytes(LC_WORKER_SOCKET, reply) ? EXIT_SUCCESS : EXIT_FAILURE);
}
