#include "fusion/lowering/slot_allocation.h"

/* Stores wait for the last sweep, because earlier ones may still read what they overwrite. */
static bool assign_sweeps(lc_program *program, lc_step *steps) {
  uint8_t level[LC_MAX_STEPS];
  int last = 0;
  for (int i = 0; i < program->length; i++) {
    int earliest = 0;
    for (int k = 0; k < lc_input_count(&steps[i]); k++)
      if (steps[i].in[k] < LC_FIRST_CONSTANT)
        earliest = (int)lc_max(earliest, level[steps[i].in[k]]);
    level[i] = (uint8_t)(earliest + (steps[i].opcode == LC_SPREAD));
    last = (int)lc_max(last, level[i]);
  }
  if (last >= LC_MAX_SWEEPS) return false;
  program->sweeps = last + 1;
  for (int i = program->length - 1; i >= 0; i--) {
    lc_step *step = &steps[i];
    if (lc_is_of_lines(step)) step->sweeps |= (uint8_t)(1 << level[i]);
    else if (step->sweeps == 0) step->sweeps = (uint8_t)(1 << last);
    for (int k = 0; k < lc_input_count(step); k++)
      if (step->in[k] < LC_FIRST_CONSTANT && !lc_is_of_lines(&steps[step->in[k]]))
        steps[step->in[k]].sweeps |= step->sweeps;
  }
  return true;
}

static uint64_t bits_for(const lc_step *step) { return lc_slots_for(step) == 2 ? 3 : 1; }

static bool take_slot(lc_program *program, lc_step *step, uint64_t *taken, int most) {
  bool pair = bits_for(step) == 3;
  uint64_t vacant = pair ? ~*taken & ~*taken >> 1 : ~*taken;
  int slot = __builtin_ctzll(vacant);
  step->slot = (uint8_t)slot;
  *taken |= bits_for(step) << slot;
  program->slots = (int)lc_max(program->slots, slot + 1 + pair);
  return program->slots <= most;
}

static bool take_total(lc_program *program, lc_step *scan, uint64_t *taken, int most) {
  lc_step total = {.dtype = LC_FLOAT32};
  bool ok = take_slot(program, &total, taken, most);
  scan->in[LC_TOTAL_AT] = total.slot;
  return ok;
}

bool lc_assign_slots(lc_program *program, lc_step *steps, int most) {
  uint8_t last_use[LC_MAX_STEPS];
  uint64_t taken = 0;
  bool folds = false;
  for (int i = 0; i < program->length; i++) {
    last_use[i] = (uint8_t)i;
    for (int k = 0, count = lc_input_count(&steps[i]); k < count; k++)
      if (steps[i].in[k] < LC_FIRST_CONSTANT) last_use[steps[i].in[k]] = (uint8_t)i;
    folds |= steps[i].opcode == LC_FOLD;
    if (steps[i].opcode == LC_SCAN && !take_total(program, &steps[i], &taken, most)) return false;
    if (lc_is_of_lines(&steps[i]) && steps[i].opcode != LC_STORE &&
        !take_slot(program, &steps[i], &taken, most))
      return false;
  }
  program->sweeps = 1;
  if (folds && !assign_sweeps(program, steps)) return false;

  for (int i = 0; i < program->length; i++) {
    lc_step *step = &steps[i];
    if (!folds) step->sweeps = 1;
    uint64_t reusable = 0, released = 0;
    for (int k = 0, count = lc_input_count(step); k < count; k++) {
      if (step->in[k] >= LC_FIRST_CONSTANT) continue;
      const lc_step *source = &steps[step->in[k]];
      if (last_use[step->in[k]] == i && !lc_is_of_lines(source))
        released |= bits_for(source) << source->slot;
      /* Elements can replace those of their input, but a pair of slots might only half overlap
         it. */
      if (step->opcode == LC_APPLY && source->dtype == step->dtype && bits_for(step) == 1)
        reusable |= released & (uint64_t)1 << source->slot;
      step->in[k] = source->slot;
    }
    taken &= ~reusable;
    if (!lc_is_write(step) && !lc_is_of_lines(step) && !take_slot(program, step, &taken, most))
      return false;
    taken &= ~(released & ~reusable);
  }
  return true;
}
