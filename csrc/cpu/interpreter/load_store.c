#include "cpu/interpreter/load_store.h"

#define SHORT_ROW 8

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

char *lc_in_place(const lc_machine *machine, const lc_operand *operand, const lc_tile *tile) {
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

LC_VECTORIZED static void repeat_each(char *to, const char *values, int64_t count, int64_t times,
                                      int width) {
  bool by_columns = times < SHORT_ROW && count > 1;
  for (int64_t k = 0; by_columns && k < times; k++)
    move(to + k * width, times, values, 1, count, width);
  for (int64_t i = 0; !by_columns && i < count; i++)
    move(to + i * times * width, 1, values + i * width, 0, times, width);
}

void lc_repeat_each(char *to, const void *values, int64_t count, int64_t times, int width) {
  repeat_each(to, values, count, times, width);
}

/* Between an operand and a tile's values, which are `pitch` apart. */
LC_WITHIN_LOOPS void move_runs(const lc_machine *machine, const lc_operand *operand,
                               const lc_tile *tile, char *data, char *values, int64_t pitch) {
  int width = lc_width(operand->dtype);
  cursor c;
  begin(&c, machine, operand, tile);
  do {
    char *far = data + c.offset * width, *near = values + c.done * pitch * width;
    if (operand->written) move(far, c.step, near, pitch, c.count, width);
    else move(near, pitch, far, c.step, c.count, width);
  } while (advance(&c));
}

/* Short rows go column by column, so that the runs are long. */
LC_VECTORIZED static void transfer(const lc_machine *machine, const lc_operand *operand,
                                   lc_tile tile, char *values) {
  char *data = operand->data;
  int64_t row = tile.ndim > 1 ? machine->command->shape.dim[tile.ndim - 1] : SHORT_ROW,
          width = lc_width(operand->dtype);
  if (row >= SHORT_ROW || tile.count < 4 * row) {
    move_runs(machine, operand, &tile, data, values, 1);
    return;
  }
  for (int64_t k = 0; k < row; k++) {
    int64_t first = tile.first + k;
    lc_tile column = {first / row, lc_ceil_div(tile.count - k, row), tile.ndim - 1};
    move_runs(machine, operand, &column,
              data + first % row * operand->stride[tile.ndim - 1] * width, values + k * width, row);
  }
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

void lc_load_by_row(const lc_command *command, const lc_operand *operand, const lc_tile *tile,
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

void lc_gather(const lc_machine *machine, const lc_step *step, const lc_tile *tile,
               const int64_t *indices, char *out) {
  const lc_operand *table = &machine->command->operands[step->in[LC_OPERAND_AT]];
  const lc_detail *detail = &machine->command->as.program.details[step->in[LC_DETAIL_AT]];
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

const char *lc_only_element(const lc_machine *machine, const lc_operand *operand,
                            const lc_tile *tile) {
  cursor c;
  begin(&c, machine, operand, tile);
  return c.step == 0 && c.count == c.total ? lc_element(operand, c.offset) : NULL;
}

void lc_transfer_tile(const lc_machine *machine, const lc_operand *operand, const lc_tile *tile,
                      char *values) {
  transfer(machine, operand, *tile, values);
}

const char *lc_follow_pieces(const lc_machine *machine, const lc_operand *operand,
                             const lc_tile *tile, char *out) {
  return follow_pieces(machine, operand, tile, out);
}
