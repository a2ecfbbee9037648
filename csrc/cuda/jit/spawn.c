#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier): for clone's flags
#include "cuda/jit/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cuda/jit/paths.h"
#include "cuda/jit/protocol.h"

#define STACK_BYTES ((size_t)64 << 10)

/* ThreadSanitizer takes any call of `clone` itself for a fork. */
// NOLINTNEXTLINE(bugprone-reserved-identifier): glibc chooses this name.
int __clone(int (*run)(void *), void *stack, int flags, void *argument, ...);

typedef struct {
  char stacks[2][STACK_BYTES];
  const char *program;
  int socket, failure;
  pid_t process;
  char *environment[];
} launch;

/* These two share the host's memory, so they call only the kernel. Profilers put their own
   posix_spawn and execve in place of libc's, and those hang or crash here. */
static int become_worker(void *argument) {
  launch *how = argument;
  if (how->socket != LC_WORKER_SOCKET) syscall(SYS_dup3, how->socket, LC_WORKER_SOCKET, 0);
  syscall(SYS_fcntl, LC_WORKER_SOCKET, F_SETFD, 0);
  for (int standard = 0; standard <= STDERR_FILENO; standard++) {
    syscall(SYS_close, standard);
    syscall(SYS_openat, AT_FDCWD, "/dev/null", O_RDWR);
  }
  syscall(SYS_setsid);
  syscall(SYS_execve, how->program, (const char *[]){how->program, NULL}, how->environment);
  return how->failure = errno;
}

static int spawn_and_exit(void *argument) {
  launch *how = argument;
  how->process =
      __clone(become_worker, how->stacks[0] + STACK_BYTES, CLONE_VM | CLONE_VFORK | SIGCHLD, how);
  if (how->process < 0) how->failure = errno;
  else if (how->failure) syscall(SYS_wait4, how->process, NULL, 0, NULL);
  return 0;
}

/* What is preloaded, such as a profiler, is for the host alone. */
static launch *new_launch(int socket) {
  size_t count = 0;
  while (environ && environ[count]) count++;
  launch *how = malloc(sizeof *how + (count + 1) * sizeof(char *));
  if (!how) return NULL;
  char **end = how->environment;
  for (size_t i = 0; i < count; i++)
    if (strstr(environ[i], "LD_PRELOAD=") != environ[i]) *end++ = environ[i];
  *end = NULL;
  how->program = lc_get_paths()->worker;
  how->socket = socket;
  how->failure = 0;
  return how;
}

/* The worker's parent is a process that exits at once. That one sends no signal as it does, which
   also hides it from wait(); a process that has called exec always sends one. Gives an errno. */
static int spawn_on(int socket, pid_t *process) {
  launch *how = new_launch(socket);
  if (!how) return ENOMEM;
  sigset_t all, own;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &own);
  pid_t parent = __clone(spawn_and_exit, how->stacks[1] + STACK_BYTES, CLONE_VM | CLONE_VFORK, how);
  int failure =
      parent < 0 || syscall(SYS_wait4, parent, NULL, __WALL, NULL) < 0 ? errno : how->failure;
  pthread_sigmask(SIG_SETMASK, &own, NULL);
  *process = failure ? 0 : how->process;
  free(how);
  return failure;
}

bool lc_spawn_worker(lc_error *error, lc_worker_process *worker) {
  int ends[2];
  const char *program = lc_get_paths()->worker;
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
