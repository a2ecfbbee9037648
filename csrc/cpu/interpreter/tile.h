/* Runs a program's steps, other than its folds, over a tile of elements that stays in the cache. */
#ifndef LC_TILE_H
#define LC_TILE_H

#include "cpu/interpreter/chain.h"
#include "cpu/interpreter/vector_math.h"

#define LC_TILE 2048
/* A tile grows to this, so as to hold a whole line. */
#define LC_LARGEST_TILE 8192

/* Slots, then room for three inputs that have to be cast. They begin a worker's room. Each is wide
   enough for any dtype, so that no two values half overlap. */
#define LC_SLOTS_BYTES ((size_t)(LC_MAX_SLOTS + LC_MAX_ARITY) * 8 * LC_LARGEST_TILE)

/* A run of elements in the row-major order of the command's first `ndim` dimensions. */
typedef struct {
  int64_t first, count;
  int ndim;
} lc_tile;

typedef struct {
  const lc_command *command;
  const lc_maths *maths;
  lc_worker *worker;
  int64_t slot_bytes;
  const uint8_t *roles;             /* of each step, in chains */
  const char *values[LC_MAX_SLOTS]; /* in the slot, in an operand's own memory, or in `uniform` */
  lc_scalar uniform[LC_MAX_SLOTS];  /* a value that the whole tile has */
  lc_chain chain;                   /* steps that are yet to run */
} lc_machine;

static inline char *lc_slot(const lc_machine *machine, int slot) {
  return machine->worker->room + slot * machine->slot_bytes;
}

/* `count` contiguous values of a step's input, as `dtype`. */
const void *lc_fetch(lc_machine *machine, const lc_step *step, int input, lc_dtype dtype,
                     int64_t count);
void lc_run_step(lc_machine *machine, const lc_step *step, const lc_tile *tile);

#endif
