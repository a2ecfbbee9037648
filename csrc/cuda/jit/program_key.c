#include "cuda/jit/program_key.h"

/* A line that is used again stays in registers. Otherwise a few loads in flight are enough. */
static int unroll_for(const lc_job *job, int loads) {
  const lc_lines *lines = lc_lines_of(job);
  lc_layout layout = job->walk.layout;
  int most = (job->sweeps & ~LC_PER_LINE) > 1 ? LC_LONGEST_LINE
             : loads <= 3                     ? 4
             : loads <= 6                     ? 2
                                              : 1,
      unroll = 1;
  if (layout.folded > 1 && !layout.whole) return 1;
  while (unroll < most && ((int64_t)unroll * LC_VEC4 << lines->lane_bits) < lines->part_length)
    unroll *= 2;
  return unroll;
}

void lc_program_key_of(lc_program_key *key, const lc_job *job) {
  const lc_detail *details = (const lc_detail *)((const char *)job + job->at.details);
  int loads = 0;
  memset(key, 0, offsetof(lc_program_key, steps));
  memcpy(key->steps, (const char *)job + job->at.steps, job->length * sizeof(lc_step));
  for (const lc_step *step = key->steps; step < key->steps + job->length; step++) {
    loads += lc_is_load(step) && step->op != LC_UNIFORM;
    if (step->opcode != LC_FOLD) continue;
    key->means[step->in[LC_DETAIL_AT]] = details[step->in[LC_DETAIL_AT]].fold.mean;
    key->flips[step->in[LC_DETAIL_AT]] = details[step->in[LC_DETAIL_AT]].fold.flip;
  }
  const lc_breakpoint *points = (const lc_breakpoint *)((const char *)job + job->at.breakpoints);
  for (size_t i = 0; i < (job->at.constants - job->at.breakpoints) / sizeof *points; i++) {
    key->breakpoint_dims[i] = (uint8_t)points[i].dim;
    key->has_slope[i] = points[i].slope != 0;
  }
  key->traversal = job->traversal;
  key->length = job->length;
  key->sweeps = job->sweeps & ~LC_PER_LINE;
  key->layout = job->walk.layout;
  key->at = job->at;
  key->unroll = job->traversal == LC_ALONG_ROWS ? LC_PER_THREAD / LC_VEC4 : 1;
  if (job->traversal != LC_ALONG_LINES) return;
  key->unroll = (uint8_t)unroll_for(job, loads);
  const lc_lines *lines = lc_lines_of(job);
  int64_t turn = (int64_t)key->unroll * LC_VEC4 << lines->lane_bits;
  key->lane_bits = (uint8_t)lines->lane_bits;
  key->across = lines->inner > 1;
  key->full = key->layout.whole && lines->length % turn == 0 && lines->part_length % turn == 0 &&
              lines->count % (LC_BLOCK >> lines->lane_bits) == 0;
}

bool lc_is_transcendental(const lc_program_key *key) {
  for (const lc_step *step = key->steps; step < key->steps + key->length; step++)
    if (lc_is_operation(step) && lc_op_describe(step->op)->cost == LC_TRANSCENDENTAL) return true;
  return false;
}

bool lc_gathers_in_tiles(const lc_program_key *key) {
  bool gathers = false;
  for (int i = 0; i < key->length; i++) gathers |= key->steps[i].opcode == LC_GATHER;
  return gathers && key->traversal == LC_ALONG_ROWS && key->layout.ndim == 1;
}
