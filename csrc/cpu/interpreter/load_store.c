#include "cpu/interpreter/load_store.h"

#include "cpu/interpreter/draw.h"

#define SHORT_ROW 8

/* Goes through a tile in runs that are evenly spaced in an operand. */
typedef struct {
  const int64_t *dim, *stride;
  int last;
  int64_t at[LC_MAX_DIMS], total;
  int64_t offset, step, count, done; /* of the current run; `done` elements came before it */
} cursor;

LC_WITHIN_LOOPS void begin(cursor *c, const lc_operand *operand, const lc_tile *tile) {
  c->dim = tile->dim;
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

char *lc_in_place(const lc_operand *operand, const lc_tile *tile) {
  const int64_t *dim = tile->dim;
  int64_t expected = 1;
  int d = tile->ndim - 1;
  for (; d >= 0 && (operand->stride[d] == expected || dim[d] == 1); d--) expected *= dim[d];
  if (!operand->data || d == tile->ndim - 1) return NULL;
  if (d < 0) return lc_element(operand, tile->first);
  if (tile->first % expected + tile->count > expected) return NULL;
  cursor c;
  begin(&c, operand, tile);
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

/* The part of the cursor's run that begins `done` elements in, and ends at a breakpoint. */
typedef struct {
  int64_t offset, step, count;
} piece;

/* A breakpoint that is `passed` is to be dealt with by the caller. */
LC_WITHIN_LOOPS piece piece_of(const cursor *c, const lc_machine *machine,
                               const lc_operand *operand, int64_t done,
                               const lc_breakpoint *passed) {
  piece p = {c->offset + done * c->step, c->step, c->count - done};
  for (unsigned left = operand->breakpoints; left; left &= left - 1) {
    const lc_breakpoint *b = &machine->command->as.program.breakpoints[__builtin_ctz(left)];
    bool is_along = b->dim == c->last;
    int64_t at = c->at[b->dim] + (is_along ? done : 0), next = b->start;
    if (b->repeats) {
      p.offset += b->jump * (at / b->start);
      next *= at / b->start + 1;
    } else if (at >= b->start) {
      p.offset += b->jump + b->slope * at;
      p.step += is_along ? b->slope : 0;
    }
    if (is_along && at < next && b != passed) p.count = lc_min(p.count, next - at);
  }
  return p;
}

/* One that repeats so often along the rows that its pieces would be too short, or null. */
static const lc_breakpoint *find_frequent(const lc_machine *machine, const lc_operand *operand,
                                          int last) {
  for (unsigned left = operand->breakpoints; left; left &= left - 1) {
    const lc_breakpoint *b = &machine->command->as.program.breakpoints[__builtin_ctz(left)];
    if (b->repeats && b->dim == last && b->start < 2 * SHORT_ROW) return b;
  }
  return NULL;
}

LC_WITHIN_LOOPS void write_indices(char *out, int64_t pitch, const lc_operand *operand, piece p) {
  int64_t first = operand->offset / lc_width(operand->dtype) + p.offset;
  if (operand->dtype == LC_INT64)
    for (int64_t k = 0; k < p.count; k++) ((int64_t *)out)[k * pitch] = first + k * p.step;
  else if (p.step == 0 && pitch == 1) memset(out, first != 0, (size_t)p.count);
  else
    for (int64_t k = 0; k < p.count; k++) out[k * pitch] = (char)(first + k * p.step != 0);
}

LC_WITHIN_LOOPS void move_piece(const lc_operand *operand, piece p, char *near, int64_t pitch) {
  int width = lc_width(operand->dtype);
  if (operand->access == LC_OWN_INDEX) write_indices(near, pitch, operand, p);
  else if (operand->written)
    move(lc_element(operand, p.offset), p.step, near, pitch, p.count, width);
  else move(near, pitch, lc_element(operand, p.offset), p.step, p.count, width);
}

/* The tile's values are `pitch` apart. Past a frequent breakpoint, the elements that are one period
   apart are evenly spaced. */
LC_WITHIN_LOOPS void move_runs(cursor *c, const lc_machine *machine, const lc_operand *operand,
                               char *values, int64_t pitch) {
  const lc_breakpoint *frequent = find_frequent(machine, operand, c->last);
  int64_t bytes = pitch * lc_width(operand->dtype), period = frequent ? frequent->start : 1;
  do {
    piece p;
    for (int64_t done = 0; done < c->count; done += p.count) {
      p = piece_of(c, machine, operand, done, frequent);
      for (int64_t k = 0; k < lc_min(period, p.count); k++) {
        piece part = p;
        if (frequent)
          part = (piece){piece_of(c, machine, operand, done + k, NULL).offset,
                         p.step * period + frequent->jump, lc_ceil_div(p.count - k, period)};
        move_piece(operand, part, values + (c->done + done + k) * bytes, pitch * period);
      }
    }
  } while (advance(c));
}

/* Short rows go column by column, so that the runs are long. */
LC_VECTORIZED static void transfer(const lc_machine *machine, const lc_operand *operand,
                                   const lc_tile *tile, char *values) {
  int last = tile->ndim - 1;
  int64_t row = last > 0 ? tile->dim[last] : SHORT_ROW;
  cursor c;
  if (row >= SHORT_ROW || tile->count < 4 * row) {
    begin(&c, operand, tile);
    move_runs(&c, machine, operand, values, 1);
    return;
  }
  for (int64_t k = 0; k < row; k++) {
    begin(&c, operand,
          &(lc_tile){(tile->first + k) / row, lc_ceil_div(tile->count - k, row), last, tile->dim});
    c.at[last] = (tile->first + k) % row;
    c.offset += c.at[last] * operand->stride[last];
    move_runs(&c, machine, operand, values + k * lc_width(operand->dtype), row);
  }
}

const char *lc_as_one_piece(const lc_machine *machine, const lc_operand *operand,
                            const lc_tile *tile, int64_t *step) {
  cursor c;
  begin(&c, operand, tile);
  piece p = piece_of(&c, machine, operand, 0, NULL);
  *step = p.step;
  return p.count == tile->count ? lc_element(operand, p.offset) : NULL;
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
  begin(&c, table, tile);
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

void lc_draw_tile(const lc_machine *machine, const lc_step *step, const lc_tile *tile, char *out) {
  const lc_operand *places = &machine->command->operands[step->in[LC_OPERAND_AT]];
  lc_draw draw = lc_draw_from(machine->command->as.program.details[step->in[LC_DETAIL_AT]].draw,
                              places[1].data);
  cursor c;
  begin(&c, places, tile);
  do lc_draw_run(out + c.done * lc_width(step->dtype), step, &draw, c.offset, c.count);
  while (advance(&c));
}

void lc_transfer_tile(const lc_machine *machine, const lc_operand *operand, const lc_tile *tile,
                      char *values) {
  transfer(machine, operand, tile, values);
}
