#include "cpu/interpreter/tile.h"

/* Goes through a tile in runs that are evenly spaced in an operand. */
typedef struct {
  const int64_t *dim, *stride;
  int last;
  int64_t at[LC_MAX_DIMS], total;
  int64_t offset, step, count, done; /* of the current run; `done` elements came before it */
} cursor;

LC_WITHIN_LOOPS void begin(cursor *c, const lc_machine *machine, const lc_operand *operand,
                           const lc_tile *tile) {
  c->dim = machine->command->shape.dim;
  c->stride = operand->stride;
  c->last = tile->ndim - 1;
  c->total = tile->count;
  c->offset = c->done = 0;
  for (int64_t d = c->last, rest = tile->first; d >= 0; d--) {
    c->at[d] = d > 0 ? rest % c->dim[d] : rest;
    c->offset += c->at[d] * c->stride[d];
    if (d > 0) rest /= c->dim[d];
  }
  c->step = c->last < 0 ? 0 : c->stride[c->last];
  c->count = c->last < 0 ? 1 : lc_min(c->total, c->dim[c->last] - c->at[c->last]);
}

LC_WITHIN_LOOPS bool advance(cursor *c) {
  c->done += c->count;
  if (c->done == c->total) return false;
  for (int d = c->last; d >= 0; d--) {
    if (d < c->last && ++c->at[d] < c->dim[d]) {
      c->offset += c->stride[d];
      break;
    }
    c->offset -= (c->at[d] - (d < c->last)) * c->stride[d];
    c->at[d] = 0;
  }
  c->count = lc_min(c->total - c->done, c->dim[c->last]);
  return true;
}

/* The operand's own memory, if the whole tile is contiguous there. */
static char *in_place(const lc_machine *machine, const lc_operand *operand, const lc_tile *tile) {
  const int64_t *dim = machine->command->shape.dim;
  int64_t expected = 1;
  int d = tile->ndim - 1;
  for (; d >= 0 && operand->stride[d] == expected; d--) expected *= dim[d];
  if (!operand->data || d == tile->ndim - 1) return NULL;
  if (d < 0) return lc_element(operand, tile->first);
  if (tile->first % expected + tile->count > expected) return NULL;
  cursor c;
  begin(&c, machine, operand, tile);
  return lc_element(operand, c.offset);
}

LC_WITHIN_LOOPS void move(char *to, int64_t to_step, const char *from, int64_t from_step,
                          int64_t count, int width) {
  if (to_step == 1 && from_step == 1 && count > 8) memmove(to, from, (size_t)(count * width));
  else if (to_step == 1 && from_step == 0)
    LC_BY_WIDTH(width, T value = *(const T *)from;
                for (int64_t k = 0; k < count; k++)((T *)to)[k] = value)
  else
    LC_BY_WIDTH(width, for (int64_t k = 0; k < count; k++)((T *)to)[k * to_step] =
                           ((const T *)from)[k * from_step])
}

LC_VECTORIZED static void repeat(char *to, const void *value, int64_t count, int width) {
  move(to, 1, value, 0, count, width);
}

LC_VECTORIZED static void load(const lc_machine *machine, const lc_operand *operand,
                               const lc_tile *tile, char *out) {
  int width = lc_width(operand->dtype);
  cursor c;
  begin(&c, machine, operand, tile);
  do move(out + c.done * width, 1, operand->data + c.offset * width, c.step, c.count, width);
  while (advance(&c));
}

/* The part of the cursor's run that begins `done` elements in, and ends at a breakpoint. */
typedef struct {
  int64_t offset, step, count;
} piece;

LC_WITHIN_LOOPS piece piece_of(const cursor *c, const lc_machine *machine,
                               const lc_operand *operand, int64_t done) {
  piece p = {c->offset + done * c->step, c->step, c->count - done};
  for (unsigned left = operand->breakpoints; left; left &= left - 1) {
    const lc_breakpoint *b = &machine->command->as.program.breakpoints[__builtin_ctz(left)];
    bool is_along = b->dim == c->last;
    int64_t at = c->at[b->dim] + (is_along ? done : 0);
    if (at >= b->start) p.offset += b->jump + b->slope * at;
    if (is_along && at >= b->start) p.step += b->slope;
    else if (is_along) p.count = lc_min(p.count, b->start - at);
  }
  return p;
}

LC_WITHIN_LOOPS void write_indices(char *out, lc_dtype dtype, int64_t first, int64_t step,
                                   int64_t count) {
  if (dtype == LC_INT64)
    for (int64_t k = 0; k < count; k++) ((int64_t *)out)[k] = first + k * step;
  else if (step == 0) memset(out, first != 0, (size_t)count);
  else
    for (int64_t k = 0; k < count; k++) out[k] = (char)(first + k * step != 0);
}

/* Loads, or gives the indices themselves. The values may be left where they are. */
LC_VECTORIZED static const char *follow_pieces(const lc_machine *machine, const lc_operand *operand,
                                               const lc_tile *tile, char *out) {
  int width = lc_width(operand->dtype);
  cursor c;
  begin(&c, machine, operand, tile);
  do {
    piece p;
    for (int64_t done = 0; done < c.count; done += p.count) {
      p = piece_of(&c, machine, operand, done);
      char *to = out + (c.done + done) * width;
      if (operand->access == LC_OWN_INDEX)
        write_indices(to, operand->dtype, operand->offset / width + p.offset, p.step, p.count);
      else if (p.count == tile->count && p.step == 1) return lc_element(operand, p.offset);
      else move(to, 1, lc_element(operand, p.offset), p.step, p.count, width);
    }
  } while (advance(&c));
  return out;
}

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
    repeat(room, &value, count, lc_width(dtype));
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

static void apply(lc_machine *machine, const lc_step *step, char *out, int64_t count) {
  if (step->op == LC_COPY) {
    lc_convert(out, step->dtype, 1, lc_fetch(machine, step, 0, step->from[0], count), step->from[0],
               1, count);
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
  if (!lc_apply_maths(machine->maths, step->op, step->compute, wide, in[0], count))
    lc_cpu_apply(step->op, step->compute, wide, in, constants, count);
  if (wide != out) lc_convert(out, step->dtype, 1, wide, step->compute, 1, count);
}

static void load_by_row(const lc_command *command, const lc_operand *operand, const lc_tile *tile,
                        char *out) {
  const lc_row_index *index = &command->index;
  int width = lc_width(operand->dtype);
  for (int64_t at = tile->first, end = at + tile->count, count; at < end; at += count) {
    int64_t row = lc_row_at(index, at);
    count = lc_min(index->offsets[row + 1], end) - at;
    move(out + (at - tile->first) * width, 1, lc_element(operand, row * operand->stride[0]), 0,
         count, width);
  }
}

static void gather(lc_machine *machine, const lc_step *step, const lc_tile *tile, char *out) {
  const lc_operand *table = &machine->command->operands[step->in[LC_OPERAND_AT]];
  const lc_detail *detail = &machine->command->as.program.details[step->in[LC_DETAIL_AT]];
  const int64_t *indices = lc_fetch(machine, step, 0, LC_INT64, tile->count);
  lc_index_check check = detail->gather.check;
  check.fault = lc_own_fault(machine->worker, check.fault);
  int64_t pitch = detail->gather.pitch;
  const char *data = table->data;
  cursor c;
  begin(&c, machine, table, tile);
  do {
    int64_t first = c.done, end = first + c.count, along = c.step, offset = c.offset - pitch;
    LC_BY_WIDTH(
        lc_width(table->dtype), for (int64_t k = first; k < end; k++, offset += along) {
          ((T *)out)[k] = lc_check_index(&check, indices[k])
                              ? ((const T *)data)[indices[k] * pitch + offset]
                              : 0;
        })
  } while (advance(&c));
}

static void store(lc_machine *machine, const lc_step *step, const lc_tile *tile) {
  const lc_operand *operand = &machine->command->operands[step->in[LC_OPERAND_AT]];
  lc_run_chain(&machine->chain);
  if (!operand->data) return;
  int width = lc_width(operand->dtype);
  const char *values = lc_fetch(machine, step, 0, operand->dtype, tile->count);
  if (in_place(machine, operand, tile) == values) return;
  cursor c;
  begin(&c, machine, operand, tile);
  do move(lc_element(operand, c.offset), c.step, values + c.done * width, 1, c.count, width);
  while (advance(&c));
}

/* A value that is stored next, as it is, goes straight there. */
static char *place_for(const lc_machine *machine, const lc_step *step, const lc_tile *tile) {
  const lc_program *program = &machine->command->as.program;
  const lc_step *next = step + 1;
  bool stored = next < program->steps + program->length && next->opcode == LC_STORE &&
                next->in[0] == step->slot && next->dtype == step->dtype;
  char *direct =
      stored ? in_place(machine, &machine->command->operands[next->in[LC_OPERAND_AT]], tile) : NULL;
  return direct ? direct : lc_slot(machine, step->slot);
}

static const char *hold_uniform(lc_machine *machine, const lc_step *step, const void *value) {
  return memcpy(&machine->uniform[step->slot], value, (size_t)lc_width(step->dtype));
}

/* Where a load's values are already, or else null. */
static const char *find_loaded(lc_machine *machine, const lc_step *step, const lc_tile *tile) {
  const lc_operand *operand = &machine->command->operands[step->in[LC_OPERAND_AT]];
  const char *own = in_place(machine, operand, tile);
  if (own) return own;
  cursor c;
  begin(&c, machine, operand, tile);
  return c.step == 0 && c.count == c.total
             ? hold_uniform(machine, step, lc_element(operand, c.offset))
             : NULL;
}

static const char *spread(lc_machine *machine, const lc_step *step, const lc_tile *tile,
                          char *out) {
  int64_t length = machine->command->shape.dim[tile->ndim - 1], lines = tile->count / length;
  int width = lc_width(step->dtype);
  const char *values = lc_fetch(machine, step, 0, step->dtype, lines);
  if (lines == 1) return hold_uniform(machine, step, values);
  for (int64_t line = 0; line < lines; line++)
    repeat(out + line * length * width, values + line * width, length, width);
  return out;
}

/* Gives where the step's values are, or will be once the chain has run. */
static const char *compute(lc_machine *machine, const lc_step *step, const lc_tile *tile) {
  const lc_command *command = machine->command;
  const char *found = step->opcode == LC_LOAD ? find_loaded(machine, step, tile) : NULL;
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
  if (step->opcode == LC_LOAD) load(machine, operand, tile, out);
  else if (step->opcode == LC_LOAD_BY_ROW) load_by_row(command, operand, tile, out);
  else if (operand) return follow_pieces(machine, operand, tile, out);
  else if (step->opcode == LC_GATHER) gather(machine, step, tile, out);
  else if (step->opcode == LC_SPREAD) return spread(machine, step, tile, out);
  else apply(machine, step, out, tile->count);
  return out;
}

void lc_run_step(lc_machine *machine, const lc_step *step, const lc_tile *tile) {
  if (step->opcode == LC_STORE) store(machine, step, tile);
  else machine->values[step->slot] = compute(machine, step, tile);
}
