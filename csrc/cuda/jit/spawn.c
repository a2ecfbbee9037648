#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier): for dladdr and clone's flags
#include "cuda/jit/spawn.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cuda/jit/protocol.h"

#define PROGRAM "nvrtc-worker"
#define STACK_BYTES ((size_t)256 << 10)

static char program[PATH_MAX + sizeof PROGRAM] = PROGRAM;

static void locate_program(void) {
  Dl_info module;
  char path[PATH_MAX];
  if (dladdr(program, &module) && realpath(module.dli_fname, path))
    snprintf(program, sizeof program, "%.*s/" PROGRAM, (int)(strrchr(path, '/') - path), path);
}

/* On loading, since the module's path may be relative to a folder that the script then leaves. */
__attribute__((constructor)) static void find_program(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, locate_program);
}

typedef struct {
  posix_spawn_file_actions_t files;
  posix_spawnattr_t attributes;
  pid_t process;
} launch;

static int spawn_and_exit(void *argument) {
  launch *how = argument;
  return posix_spawn(&how->process, program, &how->files, &how->attributes,
                     (char *[]){program, NULL}, environ);
}

/* ThreadSanitizer takes any call of `clone` itself for a fork. */
// NOLINTNEXTLINE(bugprone-reserved-identifier): glibc chooses this name.
int __clone(int (*run)(void *), void *stack, int flags, void *argument, ...);

/* The worker's parent is a process that exits at once. That one sends no signal as it does, which
   also hides it from wait(); a process that has called exec always sends one. Gives an errno. */
static int spawn_orphan(launch *how) {
  char *stack = malloc(STACK_BYTES);
  if (!stack) return ENOMEM;
  sigset_t all, own;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &own);
  int status = 0;
  pid_t parent = __clone(spawn_and_exit, stack + STACK_BYTES, CLONE_VM | CLONE_VFORK, how);
  int failure = parent < 0 || waitpid(parent, &status, __WALL) < 0 ? errno : WEXITSTATUS(status);
  pthread_sigmask(SIG_SETMASK, &own, NULL);
  free(stack);
  return failure;
}

static int spawn_on(int socket, pid_t *process) {
  launch how = {0};
  sigset_t none, all;
  sigemptyset(&none);
  sigfillset(&all);
  posix_spawnattr_init(&how.attributes);
  posix_spawnattr_setsigmask(&how.attributes, &none);
  posix_spawnattr_setsigdefault(&how.attributes, &all);
  posix_spawnattr_setflags(&how.attributes,
                           POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSID);
  posix_spawn_file_actions_init(&how.files);
  int failure = posix_spawn_file_actions_adddup2(&how.files, socket, LC_WORKER_SOCKET);
  for (int standard = 0; !failure && standard <= STDERR_FILENO; standard++)
    failure = posix_spawn_file_actions_addopen(&how.files, standard, "/dev/null", O_RDWR, 0);
  if (!failure) failure = spawn_orphan(&how);
  posix_spawn_file_actions_destroy(&how.files);
  posix_spawnattr_destroy(&how.attributes);
  *process = how.process;
  return failure;
}

bool lc_spawn_worker(lc_error *error, lc_worker_process *worker) {
  int ends[2];
  find_program(); /* ThreadSanitizer cannot see that loading has ordered that */
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
    return lc_fail(error, "cannot start %s: %s", program, strerror(errno));
  int failure = spawn_on(ends[1], &worker->process);
  close(ends[1]);
  worker->socket = ends[0];
  if (!failure) return true;
  close(ends[0]);
  return lc_fail(error, "cannot start %s: %s", program, strerror(failure));
}

/* A container's first process gets orphans back as its children. The worker's number is its own
   only until it ends, which closes its socket. */
void lc_release_worker(lc_worker_process *worker) {
  int is_subreaper = 0;
  prctl(PR_GET_CHILD_SUBREAPER, &is_subreaper);
  if ((getpid() == 1 || is_subreaper) && worker->process > 0) {
    bool is_running = poll(&(struct pollfd){worker->socket, POLLRDHUP}, 1, 0) == 0;
    if (is_running) kill(worker->process, SIGKILL);
    waitpid(worker->process, NULL, is_running ? 0 : WNOHANG);
  }
  close(worker->socket);
}
