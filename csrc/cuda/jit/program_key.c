#include "cuda/jit/program_key.h"

/* A line that is used again stays in registers. Otherwise a few loads in flight are enough. */
static int quads_in_hand(const lc_job *job, int loads) {
  const lc_lines *lines = lc_lines_of(job);
  lc_layout layout = job->walk.layout;
  int most = (job->sweeps & ~LC_PER_LINE) > 1 ? LC_LONGEST_LINE
             : loads <= 3                     ? 4
             : loads <= 6                     ? 2
                                              : 1,
      quads = 1;
  if (layout.folded > 1 && !layout.whole) return 1;
  while (quads < most && ((int64_t)quads * LC_QUAD << lines->lane_bits) < lines->part_length)
    quads *= 2;
  return quads;
}

void lc_recipe_of(lc_recipe *recipe, const lc_job *job) {
  const lc_detail *details = (const lc_detail *)((const char *)job + job->at.details);
  int loads = 0;
  memset(recipe, 0, offsetof(lc_recipe, steps));
  memcpy(recipe->steps, (const char *)job + job->at.steps, job->length * sizeof(lc_step));
  for (const lc_step *step = recipe->steps; step < recipe->steps + job->length; step++) {
    loads += lc_is_load(step) && step->op != LC_PORT_UNIFORM;
    if (step->opcode != LC_FOLD) continue;
    recipe->means[step->in[LC_DETAIL_AT]] = details[step->in[LC_DETAIL_AT]].fold.mean;
    recipe->flips[step->in[LC_DETAIL_AT]] = details[step->in[LC_DETAIL_AT]].fold.flip;
  }
  recipe->course = job->course;
  recipe->length = job->length;
  recipe->sweeps = job->sweeps & ~LC_PER_LINE;
  recipe->layout = job->walk.layout;
  recipe->at = job->at;
  recipe->quads = job->course == LC_ALONG_ROWS ? LC_PER_THREAD / LC_QUAD : 1;
  if (job->course != LC_ALONG_LINES) return;
  recipe->quads = (uint8_t)quads_in_hand(job, loads);
  const lc_lines *lines = lc_lines_of(job);
  int64_t turn = (int64_t)recipe->quads * LC_QUAD << lines->lane_bits;
  recipe->lane_bits = (uint8_t)lines->lane_bits;
  recipe->across = lines->inner > 1;
  recipe->full = recipe->layout.whole && lines->length % turn == 0 &&
                 lines->part_length % turn == 0 &&
                 lines->count % (LC_BLOCK >> lines->lane_bits) == 0;
}

bool lc_is_transcendental(const lc_recipe *recipe) {
  for (const lc_step *step = recipe->steps; step < recipe->steps + recipe->length; step++)
    if (lc_is_operation(step) && lc_op_describe(step->op)->effort == LC_TRANSCENDENTAL) return true;
  return false;
}

bool lc_gathers_in_tiles(const lc_recipe *recipe) {
  bool gathers = false;
  for (int i = 0; i < recipe->length; i++) gathers |= recipe->steps[i].opcode == LC_GATHER;
  return gathers && recipe->course == LC_ALONG_ROWS && recipe->layout.ndim == 1;
}
