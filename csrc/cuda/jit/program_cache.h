/* A device's compiled programs, and those that may become so. One that is on disk takes over at its
   first run. Any other is compiled once it recurs, by several workers, the costliest first. */
#ifndef LC_PROGRAM_CACHE_H
#define LC_PROGRAM_CACHE_H

#include "cuda/jit/program_key.h"
#include "device/backend.h"

typedef struct lc_program_cache lc_program_cache;
typedef struct lc_cached_program lc_cached_program;

/* Makes an image into a device's code, or gives null. */
typedef void *lc_image_loader(void *device, const char *image, const lc_program_key *key);

lc_program_cache *lc_program_cache_new(lc_backend_env *env, int capability, lc_image_loader *load,
                                       void *device);
/* Takes null too. It does not wait for the workers. */
void lc_program_cache_close(lc_program_cache *cache, void (*unload)(void *code));

/* The one that is to run a job of about so long. Null if there is no memory to keep track of it. */
lc_cached_program *lc_find_program(lc_program_cache *cache, const lc_job *job, double seconds);
/* Keeps the record for as long as the cache is open. */
void lc_pin_program(lc_cached_program *program);

/* These give its code, or null while it has none. The second counts a run of about so long. The
   third is for the specs: it waits, and reports a failure. */
void *lc_code_of(const lc_cached_program *program);
void *lc_count_run(lc_program_cache *cache, lc_cached_program *program, double seconds);
void *lc_compile_now(lc_program_cache *cache, lc_cached_program *program);
/* Whether it is being compiled, or waits its turn. */
bool lc_is_on_its_way(const lc_cached_program *program);

#endif
