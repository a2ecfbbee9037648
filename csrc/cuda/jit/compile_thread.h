/* Compiling one program at a time on a thread of its own. A process that exits or forks first waits
   for it, because NVRTC would not survive either. */
#ifndef LC_COMPILE_THREAD_H
#define LC_COMPILE_THREAD_H

#include <pthread.h>
#include <stdatomic.h>

#include "cuda/jit/nvrtc.h"

/* Starts out zeroed. */
typedef struct {
  bool busy; /* from starting until collecting */
  atomic_bool done;
  bool has_started;
  pthread_t starter; /* the last thread to do that */
  int capability;
  lc_program_key key;
  char *image;
  lc_error error;
} lc_background;

/* It is not busy. Fails only if there is no thread to be had. */
bool lc_start_compiling(lc_background *background, int capability, const lc_program_key *key);
/* It is busy. Waits, and gives the image, which the caller frees; or null if compiling failed. */
char *lc_collect_compiled(lc_background *background);

#endif
