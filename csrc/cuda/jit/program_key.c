#include "cuda/jit/program_key.h"

#include <math.h>

#include "cuda/jit/tuning.h"

#define MOST_NARROW 0x1.8p30
#define MOST_UNROLLED_IN_FOLD 64 /* steps; more take so many registers that few blocks fit */

/* A line that is used again or scanned stays in registers. Otherwise a few loads in flight are
   enough, and a long program has no need of those. */
static int unroll_for(const lc_job *job, int loads, bool scans) {
  const lc_lines *lines = lc_lines_of(job);
  lc_layout layout = job->walk.layout;
  int most = loads <= 3 ? 4 : loads <= 6 ? 2 : 1, unroll = 1;
  while (most > 1 && most * job->length > MOST_UNROLLED_IN_FOLD) most /= 2;
  if ((job->sweeps & ~LC_PER_LINE) > 1 || scans) most = LC_LONGEST_LINE;
  if (layout.folded > 1 && !layout.whole) return 1;
  while (unroll < most && ((int64_t)unroll * LC_VEC4 << lines->lane_bits) < lines->part_length)
    unroll *= 2;
  return unroll;
}

static double length_of(const lc_walk *walk, int64_t d) {
  return (double)(d == 0                           ? walk->columns
                  : d == 1 && walk->layout.patched ? walk->rows
                                                   : walk->steps[d]);
}

double lc_elements_of(const lc_job *job) {
  double size = 1;
  for (int d = 0; d < job->walk.layout.ndim; d++) size *= length_of(&job->walk, d);
  return size;
}

/* With room for the threads that lie past the end. */
static bool is_narrow(const lc_job *job) {
  const lc_walk *walk = &job->walk;
  const int64_t *accessor = (const int64_t *)((const char *)job + job->at.accessors),
                *end = (const int64_t *)((const char *)job + job->at.breakpoints);
  double farthest = 0;
  for (; accessor < end; accessor += 1 + walk->layout.ndim) {
    double reach = 0;
    for (int d = 0; d < walk->layout.ndim; d++)
      reach += fabs((double)accessor[1 + d]) * length_of(walk, d);
    farthest = fmax(farthest, reach);
  }
  for (const lc_breakpoint *point = (const lc_breakpoint *)end;
       (const char *)point < (const char *)job + job->at.constants; point++)
    farthest += fabs((double)point->jump) + fabs(lc_pace_of(point)) * length_of(walk, point->dim);
  return job->traversal != LC_ALONG_ROWS && fmax(lc_elements_of(job), farthest) <= MOST_NARROW;
}

static uint8_t kind_of(const lc_breakpoint *point, lc_layout layout) {
  if (!point->repeats) return point->slope ? LC_BENDS : LC_JUMPS;
  return point->start % LC_VEC4 == 0 && lc_is_in_step(layout) ? LC_DIVIDES_VEC4S : LC_DIVIDES;
}

void lc_program_key_of(lc_program_key *key, const lc_job *job) {
  const lc_detail *details = (const lc_detail *)((const char *)job + job->at.details);
  int loads = 0;
  bool scans = false;
  memset(key, 0, offsetof(lc_program_key, steps));
  memcpy(key->steps, (const char *)job + job->at.steps, job->length * sizeof(lc_step));
  for (const lc_step *step = key->steps; step < key->steps + job->length; step++) {
    loads += (lc_is_load(step) && step->op != LC_UNIFORM) +
             2 * (step->opcode == LC_GATHER || step->opcode == LC_DRAW);
    scans |= step->opcode == LC_SCAN;
    if (step->opcode != LC_FOLD) continue;
    key->means[step->in[LC_DETAIL_AT]] = details[step->in[LC_DETAIL_AT]].fold.mean;
    key->flips[step->in[LC_DETAIL_AT]] = details[step->in[LC_DETAIL_AT]].fold.flip;
  }
  const lc_breakpoint *points = (const lc_breakpoint *)((const char *)job + job->at.breakpoints);
  for (size_t i = 0; i < (job->at.constants - job->at.breakpoints) / sizeof *points; i++) {
    key->breakpoint_dims[i] = (uint8_t)points[i].dim;
    key->breakpoint_kinds[i] = kind_of(&points[i], job->walk.layout);
  }
  key->traversal = job->traversal;
  key->length = job->length;
  key->sweeps = job->sweeps & ~LC_PER_LINE;
  key->layout = job->walk.layout;
  key->at = job->at;
  key->is_in_memory = job->is_in_memory;
  key->narrow = is_narrow(job);
  key->unroll = job->traversal == LC_ALONG_ROWS ? LC_PER_THREAD / LC_VEC4 : key->layout.turns;
  key->full = key->unroll > 1 && job->traversal == LC_EACH_ELEMENT &&
              lc_elements_of(job) == (double)lc_compiled_blocks(&job->walk, job->blocks) *
                                         key->unroll * LC_BLOCK * LC_VEC4;
  if (job->traversal != LC_ALONG_LINES) return;
  key->unroll = (uint8_t)unroll_for(job, loads, scans);
  const lc_lines *lines = lc_lines_of(job);
  int64_t turn = (int64_t)key->unroll * LC_VEC4 << lines->lane_bits;
  key->lane_bits = (uint8_t)lines->lane_bits;
  key->across = lines->inner > 1;
  key->one_part = lines->parts == 1;
  key->one_turn = lines->part_length <= turn && (key->layout.folded < 2 || key->layout.whole);
  key->full = key->layout.whole && lines->length % turn == 0 && lines->part_length % turn == 0 &&
              lines->count % (LC_BLOCK >> lines->lane_bits) == 0;
}

bool lc_gains_by_being_exact(const lc_job *job) {
  bool goes_by_rows = job->at.accessors > job->at.index;
  return !goes_by_rows && (job->walk.layout.ndim > 1 || job->at.constants > job->at.breakpoints);
}

static const lc_accessor *accessor_of(const lc_job *job, int operand) {
  return (const lc_accessor *)((const int64_t *)((const char *)job + job->at.accessors) +
                               (ptrdiff_t)operand * (1 + job->walk.layout.ndim));
}

static int phase_of(const lc_accessor *accessor) {
  return (int)((uintptr_t)accessor->data / sizeof(float) % LC_VEC4);
}

static bool is_plane(const lc_step *step, const lc_job *job) {
  lc_layout layout = job->walk.layout;
  if (step->opcode != LC_LOAD || step->op != LC_STRIDED || lc_width(step->dtype) != sizeof(float) ||
      !lc_is_in_step(layout) || layout.few_columns)
    return false;
  const lc_accessor *own = accessor_of(job, step->in[LC_OPERAND_AT]);
  for (int d = 1; d < layout.ndim; d++)
    if (own->stride[d] % LC_VEC4 != 0) return false;
  return own->stride[0] > lc_max(phase_of(own), 1) && own->stride[0] <= LC_VEC4;
}

/* The planes of one array go by the same accessor, so that the compiler merges their loads. */
static void mark_planes(lc_program_key *key, const lc_job *job) {
  size_t strides = job->walk.layout.ndim * sizeof(int64_t);
  for (lc_step *step = key->steps; step < key->steps + key->length; step++) {
    if (!is_plane(step, job)) continue;
    const lc_accessor *own = accessor_of(job, step->in[LC_OPERAND_AT]);
    LC_PLANES_OF(*step) = (uint8_t)own->stride[0];
    step->in[0] = step->in[LC_DETAIL_AT] = (uint8_t)phase_of(own);
    for (const lc_step *earlier = key->steps; earlier < step; earlier++) {
      if (earlier->opcode != LC_LOAD || !LC_PLANES_OF(*earlier)) continue;
      const lc_accessor *other = accessor_of(job, earlier->in[LC_OPERAND_AT]);
      if ((uintptr_t)other->data / 16 != (uintptr_t)own->data / 16 ||
          memcmp(other->stride, own->stride, strides) != 0)
        continue;
      step->in[LC_OPERAND_AT] = earlier->in[LC_OPERAND_AT];
      step->in[0] = earlier->in[0];
    }
  }
}

void lc_make_exact(lc_program_key *key, const lc_job *job) {
  if (job->traversal == LC_ALONG_LINES) mark_planes(key, job);
  size_t start = offsetof(lc_job, walk.count),
         pitch = sizeof(int64_t) * (1 + job->walk.layout.ndim);
  char *geometry = (char *)key + lc_program_key_bytes(key);
  uint32_t masks = 0; /* have no address, and select by their first index */
  for (const lc_step *step = key->steps; step < key->steps + key->length; step++)
    if (step->opcode == LC_INDEX && step->dtype == LC_BOOL) masks |= 1u << step->in[LC_OPERAND_AT];
  key->geometry = (uint16_t)(job->at.constants - start);
  memcpy(geometry, (const char *)job + start, key->geometry);
  for (size_t at = job->at.accessors; at < job->at.breakpoints; at += pitch, masks >>= 1)
    if (!(masks & 1)) memset(geometry + at - start, 0, sizeof(int64_t));
}

void lc_geometry_of(lc_packed_job *job, const lc_program_key *key) {
  memcpy(job->bytes + offsetof(lc_job, walk.count),
         (const char *)key + lc_program_key_bytes(key) - key->geometry, key->geometry);
}

bool lc_is_transcendental(const lc_program_key *key) {
  for (const lc_step *step = key->steps; step < key->steps + key->length; step++)
    if (lc_is_operation(step) ? lc_op_describe(step->op)->cost >= LC_TRANSCENDENTAL
                              : step->opcode == LC_DRAW && step->compute)
      return true;
  return false;
}

bool lc_gathers_in_tiles(const lc_program_key *key) {
  bool gathers = false;
  for (int i = 0; i < key->length; i++) gathers |= key->steps[i].opcode == LC_GATHER;
  return gathers && key->traversal == LC_ALONG_ROWS && key->layout.ndim == 1;
}
