/* What a thread has while it runs a program over a tile of elements. */
#ifndef LC_MACHINE_H
#define LC_MACHINE_H

#include "cpu/interpreter/chain.h"
#include "cpu/interpreter/vector_math.h"

#define LC_TILE 2048 /* elements of 8 bytes; a tile has more of narrower ones */
#define LC_LONG_ROW \
  256 /* is worth a tile of its own, which reads a slice or a broadcast in place */
/* A tile grows to this, so as to hold a whole line. */
#define LC_LARGEST_TILE 8192

/* Slots, then room for three inputs that have to be cast. They begin a worker's room. Each is wide
   enough for any dtype, so that no two values half overlap. */
#define LC_SLOTS_BYTES ((size_t)(LC_MAX_SLOTS + LC_MAX_ARITY) * 8 * LC_LARGEST_TILE)

/* A run of elements, in the row-major order of the command's shape or of its lines'. */
typedef struct {
  int64_t first, count;
  int ndim;
  const int64_t *dim;
  int64_t at[LC_MAX_DIMS]; /* the coordinates of the first */
} lc_tile;

static inline lc_tile lc_tile_of(const int64_t *dim, int ndim, int64_t first, int64_t count) {
  lc_tile tile = {first, count, ndim, dim};
  for (int d = ndim - 1; d > 0; first /= dim[d--]) tile.at[d] = first % dim[d];
  tile.at[0] = first;
  return tile;
}

/* What is worked out once for a program. */
typedef struct {
  const lc_command *command;
  const lc_maths *maths;
  double nanoseconds; /* for each element */
  int64_t tile;
  bool checks_indices;
  uint8_t roles[LC_MAX_STEPS];
} lc_survey;

typedef struct {
  const lc_command *command;
  const lc_maths *maths;
  lc_worker *worker;
  int64_t slot_bytes;
  unsigned sweeps;             /* those that it is making now, as bits */
  int64_t lines, side_by_side; /* how many lines the tile has, and how many of those in each row */
  const uint8_t *roles;        /* of each step, in chains */
  const char *values[LC_MAX_SLOTS]; /* in the slot, in an operand's own memory, or in `uniform` */
  lc_scalar uniform[LC_MAX_SLOTS];  /* a value that the whole tile has */
  bool is_input[LC_MAX_SLOTS];      /* its values were found in an operand */
  lc_chain chain;                   /* steps that are yet to run */
} lc_machine;

static inline void lc_start_machine(lc_machine *machine, const lc_survey *survey, lc_worker *worker,
                                    int64_t line) {
  machine->command = survey->command;
  machine->maths = survey->maths;
  machine->worker = worker;
  machine->slot_bytes = 8 * lc_ceil_div(lc_max(survey->tile, line), 16) * 16;
  machine->roles = survey->roles;
  machine->sweeps = ~(unsigned)LC_PER_LINE;
  machine->chain.dtype = LC_FLOAT32;
  machine->chain.count = machine->chain.length = 0;
}

static inline char *lc_slot(const lc_machine *machine, int slot) {
  return machine->worker->room + slot * machine->slot_bytes;
}

#endif
