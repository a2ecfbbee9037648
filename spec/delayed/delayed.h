/* A back end for the specs alone. It wraps the CPU's, holds commands until they are waited for and
   can fail any call, which shows mistakes of order and of clean-up without a GPU. */
#ifndef DELAYED_H
#define DELAYED_H

#include "cuda/common/iteration.h"
#include "device/backend.h"

/* Per thread, so that states on several threads do not meet. LeakSanitizer can crash on the kind of
   thread storage that a loaded library gets by default. */
#define DELAYED_DEVICES 2

typedef struct {
  long long countdown, submitted, blocks, steps, compiled_steps, links, searched, sines, added,
      remainders, copied, copies, composed, lowered, resolved, shared, plans, plans_made, looks,
      doubles;
  lc_layout layout;
  int capability; /* or 0 for the oldest that works */
  bool fired, compiles_in_background, prefers_cache, hides_libraries, holds_signals, overcommits,
      lags, compiled_exactly, compiled_narrowly;
  size_t driver_bytes;      /* that decompositions and captures need outside the pool */
  const void *newest_block; /* the only one that can be located */
  int its_device;
  void *signallers[DELAYED_DEVICES]; /* the devices that have held one */
} delayed_controls;
extern _Thread_local delayed_controls delayed __attribute__((tls_model("initial-exec")));

/* Counts one call, and says whether it is the one to fail. */
bool delayed_should_fail(void);
/* Zeroed memory that is not counted, and is had or the process ends. */
void *delayed_new(size_t bytes);
void delayed_drain(void *device);

/* networks.c, which stands in for cuDNN and its kin. It says whether the command was one of theirs.
 */
bool delayed_run_network(const lc_command *command);

/* groups.c, which stands in for NCCL. */
#define DELAYED_BROKEN "the communicator is broken: no progress"
bool delayed_name_group(lc_error *error, lc_membership *member);
void *delayed_join(void *device, const lc_membership *member);
void delayed_leave(void *device, void *code);
bool delayed_communicate(lc_error *error, const lc_command *command, bool *has_lost_rank);

#endif
