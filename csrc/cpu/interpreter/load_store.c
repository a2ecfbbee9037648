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
  for (int d = 0; d <= c->last; d++) c->offset += (c->at[d] = tile->at[d]) * c->stride[d];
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
  int64_t run = 1, before = 0;
  int d = tile->ndim - 1;
  for (; d >= 0 && (operand->stride[d] == run || tile->dim[d] == 1); run *= tile->dim[d--])
    before += tile->at[d] * run;
  if (!operand->data || d == tile->ndim - 1 || before + tile->count > run) return NULL;
  for (; d >= 0; d--) before += tile->at[d] * operand->stride[d];
  return lc_element(operand, before);
}

LC_WITHIN_LOOPS void move(char *to, int64_t to_step, const char *from, int64_t from_step,
                          int64_t count, int width) {
  if (to_step == 1 && from_step == 1 && count > 8) memmove(to, from, (size_t)(count * width));
  else if (to_step == 1 && from_step == 0)
    LC_BY_WIDTH(width, T value = *(const T *)from;
                for (int64_t k = 0; k < count; k++)((T *)to)[k] = value)
  else if (to_step == 1 && from_step == 2 && width == 4) /* the parts of complex numbers */
    for (int64_t k = 0; k < count; k++) ((uint32_t *)to)[k] = ((const uint32_t *)from)[2 * k];
  else
    LC_BY_WIDTH(width, for (int64_t k = 0; k < count; k++)((T *)to)[k * to_step] =
                           ((const T *)from)[k * from_step])
}

LC_VECTORIZED static void repeat_each(char *to, const char *values, int64_t count, int64_t times,
                                      int width) {
  /* Only with a constant does the compiler use vectors. */
#define REPEAT(n) \
  if (times == (n) && width == 4) { \
    for (int64_t i = 0; i < count; i++) \
      for (int k = 0; k < (n); k++) \
        ((uint32_t *restrict)to)[(n)*i + k] = ((const uint32_t *restrict)values)[i]; \
    return; \
  }
  REPEAT(2) REPEAT(3) REPEAT(4) bool by_columns = times < SHORT_ROW && count > 1;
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
    if (b->repeats && b->dim == last && b->start / 2 < SHORT_ROW) return b;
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

LC_VECTORIZED static void move_tile(const lc_machine *machine, const lc_operand *operand,
                                    const lc_tile *tile, char *values) {
  cursor c;
  begin(&c, operand, tile);
  move_runs(&c, machine, operand, values, 1);
}

/* Short rows go column by column, so that the runs are long. */
LC_VECTORIZED static void move_columns(const lc_machine *machine, const lc_operand *operand,
                                       const lc_tile *tile, char *values) {
  int outer = tile->ndim - 1;
  int64_t row = tile->dim[outer];
  while (outer > 1 && tile->dim[outer - 1] < SHORT_ROW &&
         4 * row * tile->dim[outer - 1] <= tile->count)
    row *= tile->dim[--outer];
  for (int64_t k = 0; k < row; k++) {
    lc_tile column =
        lc_tile_of(tile->dim, tile->ndim, tile->first + k, lc_ceil_div(tile->count - k, row));
    cursor c;
    column.ndim = outer;
    begin(&c, operand, &column);
    for (int d = outer; d < tile->ndim; d++) c.offset += (c.at[d] = column.at[d]) * c.stride[d];
    move_runs(&c, machine, operand, values + k * lc_width(operand->dtype), row);
  }
}

static bool has_breakpoint_along(const lc_machine *machine, const lc_operand *operand, int dim) {
  for (unsigned left = operand->breakpoints; left; left &= left - 1)
    if (machine->command->as.program.breakpoints[__builtin_ctz(left)].dim == dim) return true;
  return false;
}

/* Rows that are all the same are one row, which is doubled until there are enough. */
static void repeat_rows(const lc_machine *machine, const lc_operand *operand, const lc_tile *tile,
                        char *values) {
  int64_t row = tile->dim[tile->ndim - 1], matrix = row * tile->dim[tile->ndim - 2],
          width = lc_width(operand->dtype);
  for (int64_t at = tile->first, end = at + tile->count, count; at < end; at += count) {
    char *first = values + (at - tile->first) * width;
    count = lc_min(end - at, matrix - at % matrix);
    lc_tile one = lc_tile_of(tile->dim, tile->ndim, at, lc_min(row, count));
    move_tile(machine, operand, &one, first);
    for (int64_t done = row; done < count; done *= 2)
      memcpy(first + done * width, first, (size_t)(lc_min(done, count - done) * width));
  }
}

/* With one element for each of its rows, which are whole. */
static lc_tile rows_of(const lc_tile *tile) {
  lc_tile rows = *tile;
  rows.first /= tile->dim[--rows.ndim];
  rows.count /= tile->dim[rows.ndim];
  return rows;
}

/* The operand goes straight on from one row to the next, as far as its next breakpoint. */
LC_VECTORIZED static void move_rows_as_one(const lc_machine *machine, const lc_operand *operand,
                                           const lc_tile *tile, char *values) {
  int last = tile->ndim - 1;
  int64_t row = tile->dim[last], bytes = row * lc_width(operand->dtype);
  cursor c;
  lc_tile rows = rows_of(tile);
  begin(&c, operand, &rows);
  do {
    piece p;
    for (int64_t done = 0; done < c.count; done += p.count) {
      p = piece_of(&c, machine, operand, done, NULL);
      if (p.step != c.step) p.count = 1;
      move_piece(operand, (piece){p.offset, operand->stride[last], p.count * row},
                 values + (c.done + done) * bytes, 1);
    }
  } while (advance(&c));
}

void lc_transfer_tile(const lc_machine *machine, const lc_operand *operand, const lc_tile *tile,
                      char *values) {
  int last = tile->ndim - 1, width = lc_width(operand->dtype);
  int64_t row = last > 0 ? tile->dim[last] : tile->count;
  const int64_t *stride = operand->stride;
  bool has_rows = tile->count >= 4 * row,
       are_whole = has_rows && row < SHORT_ROW && !has_breakpoint_along(machine, operand, last) &&
                   tile->at[last] == 0 && tile->count % row == 0;
  if (has_rows && stride[last - 1] == 0 && tile->dim[last - 1] >= 4 && !operand->written &&
      !has_breakpoint_along(machine, operand, last - 1)) {
    repeat_rows(machine, operand, tile, values);
  } else if (!has_rows || row >= SHORT_ROW) {
    move_tile(machine, operand, tile, values);
  } else if (are_whole && stride[last] == 0 && !operand->written) {
    lc_tile rows = rows_of(tile);
    _Alignas(8) char each[rows.count * width];
    lc_transfer_tile(machine, operand, &rows, each);
    repeat_each(values, each, rows.count, row, width);
  } else if (are_whole && stride[last - 1] == row * stride[last]) {
    move_rows_as_one(machine, operand, tile, values);
  } else {
    move_columns(machine, operand, tile, values);
  }
}

bool lc_is_one_piece(const lc_machine *machine, const lc_operand *operand, const lc_tile *tile,
                     int64_t *offset, int64_t *step) {
  cursor c;
  begin(&c, operand, tile);
  piece p = piece_of(&c, machine, operand, 0, NULL);
  *offset = p.offset;
  *step = p.step;
  return p.count == tile->count;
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

void lc_scatter(const lc_machine *machine, const lc_step *step, const lc_tile *tile,
                const char *values) {
  const lc_operand *table = &machine->command->operands[step->in[LC_OPERAND_AT]],
                   *picks = table + 1;
  const lc_detail *detail = &machine->command->as.program.details[step->in[LC_DETAIL_AT]];
  lc_index_check check = detail->gather.check;
  check.fault = lc_own_fault(machine->worker, check.fault);
  cursor to, by;
  begin(&to, table, tile);
  begin(&by, picks, tile);
  do {
    for (int64_t k = 0, at = by.offset; k < to.count; k++, at += by.step) {
      int64_t index =
          picks->dtype == LC_INT32 ? ((int32_t *)picks->data)[at] : ((int64_t *)picks->data)[at];
      if (!lc_check_index(&check, index)) continue;
      int64_t place = (index - 1) * detail->gather.pitch + to.offset + k * to.step;
      if (table->dtype == LC_FLOAT32)
        ((float *)table->data)[place] += ((const float *)values)[to.done + k];
      else ((double *)table->data)[place] += ((const double *)values)[to.done + k];
    }
  } while (advance(&to) && advance(&by));
}

void lc_draw_tile(const lc_machine *machine, const lc_step *step, const lc_tile *tile, char *out) {
  const lc_operand *places = &machine->command->operands[step->in[LC_OPERAND_AT]];
  lc_draw draw = lc_draw_from(machine->command->as.program.details[step->in[LC_DETAIL_AT]].draw,
                              places[1].data);
  cursor c;
  begin(&c, places, tile);
  c.offset += places->offset / lc_width(places->dtype);
  do
    lc_draw_run(machine->maths, out + c.done * lc_width(step->dtype), step, &draw, c.offset,
                c.count);
  while (advance(&c));
}
