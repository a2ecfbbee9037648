/* Starting a worker process that the host program cannot notice: it is no child of the host, so
   there is no SIGCHLD and nothing to wait for, and it is out of reach of the terminal's signals. */
#ifndef LC_SPAWN_H
#define LC_SPAWN_H

#include <sys/types.h>

#include "base/error.h"

typedef struct {
  int socket;
  pid_t process;
} lc_worker_process;

bool lc_spawn_worker(lc_error *error, lc_worker_process *worker);
/* Hangs up. The worker may go on, for the sake of the disk cache. */
void lc_release_worker(lc_worker_process *worker);

#endif
