/* What a compiled program depends on: not its addresses or numbers, and unless it is exact, not its
   sizes or strides. */
#ifndef LC_PROGRAM_KEY_H
#define LC_PROGRAM_KEY_H

#include "cuda/interpreter/job.h"

/* Its padding is zeroed, so that keys can be compared as bytes. */
typedef struct {
  uint8_t traversal, length, sweeps;
  uint8_t unroll; /* how many vec4s a thread takes at once */
  uint8_t lane_bits;
  bool across, one_part;
  bool one_turn; /* a thread takes all that it has of a line at once */
  bool narrow;   /* coordinates and offsets fit 32 bits */
  bool full;     /* every vec4 that any thread takes has four elements */
  bool is_in_memory;
  bool folds_in_pairs;
  lc_layout layout;
  lc_sections at;
  uint16_t geometry; /* if it is exact: how many bytes of the job follow the last step */
  uint8_t breakpoint_dims[LC_MAX_BREAKPOINTS], breakpoint_kinds[LC_MAX_BREAKPOINTS];
  bool means[LC_MAX_DETAILS];
  uint64_t flips[LC_MAX_DETAILS];
  lc_step steps[LC_MAX_STEPS];
  char room[LC_LARGEST_JOB - sizeof(lc_step) * LC_MAX_STEPS];
} lc_program_key;

/* In an exact key, a load of every second to fourth element has that stride. Its in[0] is the plane
   that its accessor points at, and its detail the plane that it reads. */
#define LC_PLANES_OF(load) ((load).compute)

void lc_program_key_of(lc_program_key *key, const lc_job *job);
double lc_elements_of(const lc_job *job);
/* Whether knowing its sizes and strides would spare a program much arithmetic. */
bool lc_gains_by_being_exact(const lc_job *job);
void lc_make_exact(lc_program_key *key, const lc_job *job);
/* The job of an exact key, from its walk to its breakpoints, without addresses. */
void lc_geometry_of(lc_packed_job *job, const lc_program_key *key);
bool lc_is_transcendental(const lc_program_key *key);
/* Such a program lives on the caches, as a sparse product does. */
bool lc_gathers_in_tiles(const lc_program_key *key);

static inline size_t lc_program_key_bytes(const lc_program_key *key) {
  return offsetof(lc_program_key, steps) + key->length * sizeof(lc_step) + key->geometry;
}

#endif
