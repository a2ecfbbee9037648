/* What the module needs of a kind of device, and all that a back end sees of the module. A function
   that fails says why with lc_fail. */
#ifndef LC_BACKEND_H
#define LC_BACKEND_H

#include <stdlib.h>

#include "base/dynamic_library.h"
#include "base/host.h"
#include "device/command.h"
#include "device/convert.h"
#include "device/memory/host_memory.h"

#define LC_OLDEST_CAPABILITY 75

typedef enum { LC_DEVICE_MEMORY, LC_PINNED_MEMORY, LC_SPACE_COUNT } lc_space;

/* Fences are numbered from 0. A wait for nothing only reports what has gone wrong so far. */
#define LC_EVERYTHING (-1)
#define LC_NOTHING (-2)
#define LC_FENCE_COUNT 2

typedef struct {
  char model[256];
  char capability[16]; /* empty where the device has none */
  size_t memory;
} lc_device_info;

/* A source of kernels, compiled. */
typedef struct {
  int capability; /* what it was compiled for: 90 is sm_90 */
  char *image;
  /* A line with the symbol of each of the source's `names`. Then one for each kernel, with its
     symbol, a space, and its declaration in C++. Then a form feed, and the PTX. */
  char *symbols;
} lc_binary;

static inline void lc_binary_close(lc_binary *binary) {
  free(binary->image);
  free(binary->symbols);
}

typedef struct {
  const char *text;
  const char *const *flags, *const *names; /* the last are addresses, in C++ */
  int flag_count, name_count;
} lc_source;

#define LC_MAX_FLAGS 96
#define LC_MAX_PARAMETERS 64

/* A parameter's code: its lc_dtype or one of the first two, plus any of the others. */
enum {
  LC_PARAMETER_VOID = LC_DTYPE_COUNT,
  LC_PARAMETER_STRUCT,
  LC_PARAMETER_CONST,                            /* the elements are const */
  LC_PARAMETER_POINTER = 2 * LC_PARAMETER_CONST, /* once for each star, up to 3 */
  LC_PARAMETER_LANE = 4 * LC_PARAMETER_POINTER   /* once for each further element, as in float2 */
};

/* The specs force each way of running programs, to compare their results. */
typedef enum { LC_AUTOMATIC, LC_EAGER, LC_INTERPRETED, LC_COMPILED } lc_execution_mode;

/* Tells the thread that submits work whether the user wants it stopped. It is cheap to ask. */
typedef struct {
  bool (*is_due)(void *argument, bool loses_nothing); /* or else work gets some time to finish */
  void *argument;
} lc_interrupt;

/* A back end's environment: what it and its device both see. */
typedef struct lc_backend_env {
  lc_error *error;
  const lc_execution_mode *mode;
  const lc_interrupt *interrupt; /* or null */
  /* For the memory that a library or the driver takes for itself. The first empties the module's
     caches, and says whether they held anything. The second says whether the device has so much. */
  bool (*trim)(struct lc_backend_env *);
  bool (*has_room)(struct lc_backend_env *, size_t bytes);
  /* The back end sets these on opening. */
  bool overcommits;        /* like the host, it may allocate what it has no room for */
  bool is_slow_at_doubles; /* and so sums float32 as shared/pair.h does */
  int slots;
  int64_t longest_line;  /* whose fold can be used within the same program */
  int64_t large_program; /* the fewest elements for which `lags` is asked, or 0 */
  /* Running totals, of which the back end counts launches, and the programs that it compiles. */
  int64_t launches, compilations, bytes, waits;
} lc_backend_env;

/* Whether a call that has just failed is worth making again, now that the caches have been
   emptied. */
static inline bool lc_trim_for_retry(lc_backend_env *env) {
  return env->error->out_of_memory && env->trim(env);
}

/* Who waits for the work that the other has queued so far. */
typedef enum {
  LC_STREAM_FOLLOWS,     /* another program's stream, for ours */
  LC_STREAM_LEADS,       /* ours, for that */
  LC_EVERY_STREAM_LEADS, /* the host, for all of the device's */
} lc_ordering;

/* One process's place among those that compute together. Here ranks count from 0. */
typedef struct {
  int rank, local_rank, size;
  double timeout;
  char id[128];
} lc_membership;

/* `self` is what `open` returned. Functions from `scratch_bytes` on may be null. */
typedef struct lc_backend {
  const char *name;
  bool is_host; /* the one device that is always there, and has no number */
  bool multiplies_halves;
  bool sums_products; /* with a vector in its programs, as fast as its library would */
  bool runs_networks; /* it has LC_LINEAR, LC_CONVOLVE, LC_ATTEND and LC_ADAM */
  int dlpack_types[LC_SPACE_COUNT]; /* DLDeviceType */

  /* 0 comes with a reason. */
  int (*count)(lc_error *);
  int (*capability)(int ordinal); /* as 90 for sm_90; a host has no such entry */
  bool (*describe)(lc_error *, int ordinal, lc_device_info *);
  void *(*open)(lc_backend_env *, int ordinal);
  void (*close)(void *self);
  bool (*memory)(void *self, size_t *available, size_t *total);

  void *(*allocate)(void *self, lc_space, size_t bytes);
  /* Never fails, and lets queued work finish with the block first. So do `unplan` and
     `unload`. */
  void (*release)(void *self, lc_space, void *block);
  /* The same on any thread, once the device has finished with the block and may have closed. */
  void (*release_orphan)(int ordinal, lc_space, void *block);
  bool (*submit)(void *self, const lc_command *);
  bool (*wait)(void *self, int fence);
  /* A network's routine may be declined, which gives no code. */
  bool (*plan)(void *self, const lc_routine *, void **code, size_t *scratch_bytes);
  void (*unplan)(void *self, const lc_routine *, void *code);

  bool (*scratch_bytes)(void *self, const lc_command *, size_t *bytes);
  /* For one fold over the middle of three dimensions, or along the rows of so many values. */
  size_t (*fold_scratch)(lc_traversal, const lc_shape *three);
  /* Whether a program that is not compiled yet would take longer than its steps one at a time. If
     so, this counts as a run of it. */
  bool (*lags)(void *self, const lc_command *command);
  /* Whether a word of pinned memory, which the last command writes last, was soon seen to
     change. */
  bool (*watch)(void *self, const volatile uint64_t *word, uint64_t unwritten);

  /* For the profiler, where `submit` returns before the work is done. The first marks the end of
     all that was submitted, or gives null. The third waits for its second one, and after a fault
     gives 0. */
  void *(*timestamp)(void *self);
  bool (*has_passed)(void *self, void *timestamp);
  double (*seconds_between)(void *self, void *earlier, void *later);
  void (*drop_timestamp)(void *self, void *timestamp);
  /* Tells other profilers what the commands are for, until it is called with null. */
  void (*name_work)(const char *name);

  /* Fails once the device is lost for good. */
  bool (*check)(void *self);

  /* Waits for all work, and leaves any failure for the next wait to report. */
  void (*drain)(void *self);
  /* Whether an address from another program is in this device's memory. */
  bool (*reaches)(void *self, const void *address);
  /* The device that managed or pinned memory was allocated on, or -1. */
  int (*locate)(const void *address);
  /* Sends off all that was submitted, and gives the stream that has it. */
  bool (*stream)(void *self, void **stream);
  bool (*order)(void *self, lc_ordering, void *stream);

  /* The first rank makes the id, which the others need in order to join. */
  bool (*name_group)(lc_error *, lc_membership *);
  void *(*join)(void *self, const lc_membership *);
  void (*leave_group)(void *self, void *code);

  /* With a null `self`, compiles for the oldest device that the back end supports. */
  bool (*compile)(lc_error *, const lc_interrupt *, void *self, const lc_source *, lc_binary *);
  /* Compiles again if the binary is for another kind of device. */
  void *(*load)(void *self, const lc_source *, const lc_binary *);
  /* Both take what `load` gave. A kernel is code too, to be unloaded before its module. */
  void *(*find_kernel)(void *self, void *module, const char *symbol);
  char *(*find_variable)(void *self, void *module, const char *symbol);
  /* The commands outlast the code. */
  void *(*capture)(void *self, const lc_command *, size_t count);
  void (*unload)(void *self, void *code);

  /* Lines for a bug report: versions, libraries, and what to do about those that are missing. */
  void (*report)(char *text, size_t size);
} lc_backend;

/* In order of preference, ending with the host's and then a null. */
extern const lc_backend *const lc_backends[];

#endif
