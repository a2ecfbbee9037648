/* The host's own memory, clock and processor. */
#ifndef LC_HOST_H
#define LC_HOST_H

#include <pthread.h>

#include "base/error.h"

/* For a function with hot loops. One build then serves any x86-64, and all give the same bits. */
#ifdef __x86_64__
#define LC_VECTORIZED __attribute__((target_clones("avx2", "default")))
/* A third copy takes as long again to compile, so it is for the hottest loops alone. */
#define LC_WIDELY_VECTORIZED __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define LC_VECTORIZED
#define LC_WIDELY_VECTORIZED
#endif
/* For their parts, which would otherwise be compiled only for the oldest processors. */
#define LC_WITHIN_LOOPS __attribute__((always_inline)) static inline

/* From some fixed time. */
double lc_seconds(void);
/* That the process may use. */
int lc_count_cores(void);
/* The thread blocks all signals, which stay with the program's own threads. */
bool lc_start_thread(pthread_t *thread, void *(*run)(void *), void *argument);
/* Zeroed host memory for the module's own records. */
void *lc_new(lc_error *error, size_t count, size_t size);

#endif
