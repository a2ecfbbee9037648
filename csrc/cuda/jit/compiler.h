/* Compiling CUDA C, which needs no GPU. A result comes from the disk cache, or else from a worker
   process, so NVRTC never runs in the host's. Callers close the binaries, even after a failure. */
#ifndef LC_COMPILER_H
#define LC_COMPILER_H

#include "cuda/jit/program_key.h"
#include "cuda/jit/spawn.h"
#include "device/backend.h"

/* These wait, until an `interrupt` if that is not null. The first gives text such as "13.0". */
bool lc_find_nvrtc(lc_error *error, lc_text *version);
bool lc_compile_source(lc_error *error, const lc_interrupt *interrupt, int capability,
                       const lc_source *source, lc_binary *binary);

/* These do not. A program's image gives the same bits as the interpreter, or is refused. */
bool lc_find_compiled(lc_error *error, int capability, const lc_program_key *key,
                      lc_binary *binary);
bool lc_start_compiling(lc_error *error, int capability, const lc_program_key *key,
                        lc_worker_process *worker);
bool lc_has_replied(const lc_worker_process *worker);
/* Waits unless it has replied, and releases it. */
bool lc_finish_compiling(lc_error *error, lc_worker_process *worker, lc_binary *binary);

#endif
