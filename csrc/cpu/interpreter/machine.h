/* What a thread has while it runs a program over a tile of elements. */
#ifndef LC_MACHINE_H
#define LC_MACHINE_H

#include "cpu/interpreter/chain.h"
#include "cpu/interpreter/vector_math.h"

#define LC_TILE 2048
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
} lc_tile;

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
  lc_chain chain;                   /* steps that are yet to run */
} lc_machine;

static inline char *lc_slot(const lc_machine *machine, int slot) {
  return machine->worker->room + slot * machine->slot_bytes;
}

#endif
