#include "cpu/interpreter/tile.h"

#include "cpu/interpreter/load_store.h"

static lc_chain_input values_of(const lc_machine *machine, const lc_step *step, int input) {
  int in = step->in[input];
  if (in >= LC_FIRST_CONSTANT)
    return (lc_chain_input){&machine->command->as.program.constants[in - LC_FIRST_CONSTANT], true};
  return (lc_chain_input){machine->values[in],
                          machine->values[in] == (char *)&machine->uniform[in]};
}

const void *lc_fetch(lc_machine *machine, const lc_step *step, int input, lc_dtype dtype,
                     int64_t count) {
  char *room = lc_slot(machine, machine->command->as.program.slots + input);
  lc_chain_input in = values_of(machine, step, input);
  lc_run_chain(&machine->chain);
  if (in.is_uniform) {
    lc_scalar value;
    lc_convert(&value, dtype, 1, in.data, step->from[input], 1, 1);
    lc_repeat_each(room, &value, 1, count, lc_width(dtype));
  } else if (step->from[input] == dtype) {
    return in.data;
  } else {
    lc_convert(room, dtype, 1, in.data, step->from[input], 1, count);
  }
  return room;
}

static double residue(const lc_machine *machine, const lc_step *step, int input, int64_t k) {
  lc_dtype dtype = step->from[input];
  if (dtype != LC_INT64 && dtype != LC_UINT64) return 0;
  lc_chain_input in = values_of(machine, step, input);
  return lc_residue(((const uint64_t *)in.data)[in.is_uniform ? 0 : k], dtype == LC_INT64);
}

/* A `where` needs no cast of its mask. */
LC_VECTORIZED static void choose(void *out, const uint8_t *mask, const void *yes, const void *no,
                                 int64_t count, int width) {
  LC_BY_WIDTH(
      width, for (int64_t k = 0; k < count; k++) {
        T first = ((const T *)yes)[k], second = ((const T *)no)[k];
        ((T *)out)[k] = mask[k] ? first : second;
      })
}

static void apply(lc_machine *machine, const lc_step *step, char *out, int64_t count) {
  if (step->op == LC_COPY) {
    lc_convert(out, step->dtype, 1, lc_fetch(machine, step, 0, step->from[0], count), step->from[0],
               1, count);
    return;
  }
  if (step->op == LC_WHERE && step->from[0] == LC_BOOL &&
      (step->compute == step->dtype ||
       (step->from[1] == step->dtype && step->from[2] == step->dtype))) {
    choose(out, lc_fetch(machine, step, 0, LC_BOOL, count),
           lc_fetch(machine, step, 1, step->dtype, count),
           lc_fetch(machine, step, 2, step->dtype, count), count, lc_width(step->dtype));
    return;
  }
  const void *in[LC_MAX_ARITY] = {out, out, out};
  unsigned constants = 0;
  for (int i = 0, arity = lc_input_count(step); i < arity; i++) {
    bool is_short = values_of(machine, step, i).is_uniform && arity > 1 &&
                    step->opcode == LC_APPLY && !lc_is_half(step->dtype);
    in[i] = lc_fetch(machine, step, i, step->compute, is_short ? lc_min(count, LC_CHUNK) : count);
    constants |= (unsigned)is_short << i;
  }
  if (step->opcode == LC_COMPARE) {
    int slots = machine->command->as.program.slots;
    double *a = (double *)lc_slot(machine, slots), *b = (double *)lc_slot(machine, slots + 1);
    for (int64_t k = 0; k < count; k++) {
      double x = ((const double *)in[0])[k], y = ((const double *)in[1])[k];
      a[k] = x == y ? residue(machine, step, 0, k) : x;
      b[k] = x == y ? residue(machine, step, 1, k) : y;
    }
    in[0] = a;
    in[1] = b;
  }
  /* Halves are computed where their first input was widened. */
  char *wide = lc_is_half(step->dtype) ? lc_slot(machine, machine->command->as.program.slots) : out;
  if (step->op == LC_SIN || step->op == LC_COS ||
      !lc_apply_maths(machine->maths, step->op, step->compute, wide, in[0], count))
    lc_cpu_apply(step->op, step->compute, wide, in, constants, count);
  if (wide != out) lc_convert(out, step->dtype, 1, wide, step->compute, 1, count);
}

static void store(lc_machine *machine, const lc_step *step, const lc_tile *tile) {
  const lc_operand *operand = &machine->command->operands[step->in[LC_OPERAND_AT]];
  lc_run_chain(&machine->chain);
  if (!operand->data) return;
  const char *values = lc_fetch(machine, step, 0, operand->dtype, tile->count);
  if (lc_in_place(operand, tile) != values)
    lc_transfer_tile(machine, operand, tile, (char *)values);
}

/* A value that is stored next, as it is, goes straight there. */
static char *place_for(const lc_machine *machine, const lc_step *step, const lc_tile *tile) {
  const lc_program *program = &machine->command->as.program;
  const lc_step *next = step + 1;
  bool stored = next < program->steps + program->length && next->opcode == LC_STORE &&
                next->in[0] == step->slot && next->dtype == step->dtype &&
                next->sweeps & machine->sweeps;
  char *direct =
      stored ? lc_in_place(&machine->command->operands[next->in[LC_OPERAND_AT]], tile) : NULL;
  return direct ? direct : lc_slot(machine, step->slot);
}

static const char *hold_uniform(lc_machine *machine, const lc_step *step, const void *value) {
  return memcpy(&machine->uniform[step->slot], value, (size_t)lc_width(step->dtype));
}

/* Where a load's values are already, or else null. */
static const char *find_loaded(lc_machine *machine, const lc_step *step, const lc_tile *tile) {
  const lc_operand *operand = &machine->command->operands[step->in[LC_OPERAND_AT]];
  const char *own = operand->breakpoints ? NULL : lc_in_place(operand, tile);
  int64_t offset, spacing;
  if (own || !lc_is_one_piece(machine, operand, tile, &offset, &spacing)) return own;
  if (step->opcode == LC_INDEX)
    return spacing == 0 && step->dtype == LC_BOOL
               ? hold_uniform(machine, step, &(bool){operand->offset + offset != 0})
               : NULL;
  own = lc_element(operand, offset);
  return spacing == 0 ? hold_uniform(machine, step, own) : spacing == 1 ? own : NULL;
}

/* What a `where` takes, if its mask is the same for the whole tile and that will stay as it is. */
static const char *find_chosen(lc_machine *machine, const lc_step *step) {
  lc_chain_input mask = values_of(machine, step, 0);
  if (!mask.is_uniform || step->from[0] != LC_BOOL) return NULL;
  int chosen = *(const uint8_t *)mask.data ? 1 : 2;
  lc_chain_input in = values_of(machine, step, chosen);
  if (step->from[chosen] != step->dtype) return NULL;
  if (in.is_uniform)
    return hold_uniform(machine, step, &(lc_scalar){((const lc_scalar *)in.data)->u});
  return machine->is_input[step->in[chosen]] ? in.data : NULL;
}

static const char *spread(lc_machine *machine, const lc_step *step, const lc_tile *tile,
                          char *out) {
  int64_t lines = machine->lines, times = tile->count / lines;
  int width = lc_width(step->dtype);
  const char *values = lc_fetch(machine, step, 0, step->dtype, lines);
  if (lines == 1) return hold_uniform(machine, step, values);
  if (times == 1 && values == values_of(machine, step, 0).data) return values;
  size_t row = (size_t)(machine->side_by_side * width);
  if (machine->side_by_side == 1) lc_repeat_each(out, values, lines, times, width);
  else
    for (size_t i = 0; i < (size_t)(tile->count / machine->side_by_side); i++)
      memcpy(out + i * row, values + i / (size_t)times * row, row);
  return out;
}

/* Gives where the step's values are, or will be once the chain has run. */
static const char *compute(lc_machine *machine, const lc_step *step, const lc_tile *tile) {
  const lc_command *command = machine->command;
  bool is_strided =
      step->opcode == LC_LOAD || step->opcode == LC_LOAD_PIECEWISE || step->opcode == LC_INDEX;
  const char *found = is_strided ? find_loaded(machine, step, tile)
                      : step->opcode == LC_APPLY && step->op == LC_WHERE
                          ? find_chosen(machine, step)
                          : NULL;
  machine->is_input[step->slot] = found != NULL;
  if (found) return found;
  char *out = place_for(machine, step, tile);
  lc_role role = machine->roles[step - command->as.program.steps];
  if (role != LC_UNCHAINED) {
    lc_chain_input in[] = {values_of(machine, step, 0),
                           values_of(machine, step, lc_input_count(step) - 1)};
    lc_extend_chain(&machine->chain, step, role, out, in, tile->count);
    return out;
  }
  lc_run_chain(&machine->chain);
  const lc_operand *operand = lc_is_load(step) ? &command->operands[step->in[LC_OPERAND_AT]] : NULL;
  if (is_strided) lc_transfer_tile(machine, operand, tile, out);
  else if (step->opcode == LC_LOAD_BY_ROW) lc_load_by_row(command, operand, tile, out);
  else if (step->opcode == LC_GATHER)
    lc_gather(machine, step, tile, lc_fetch(machine, step, 0, LC_INT64, tile->count), out);
  else if (step->opcode == LC_DRAW) lc_draw_tile(machine, step, tile, out);
  else if (step->opcode == LC_SPREAD) return spread(machine, step, tile, out);
  else apply(machine, step, out, tile->count);
  return out;
}

void lc_run_step(lc_machine *machine, const lc_step *step, const lc_tile *tile) {
  if (step->opcode == LC_STORE) store(machine, step, tile);
  else if (step->opcode == LC_SCATTER)
    lc_scatter(machine, step, tile, lc_fetch(machine, step, 0, (lc_dtype)step->dtype, tile->count));
  else machine->values[step->slot] = compute(machine, step, tile);
}
