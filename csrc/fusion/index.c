#include "fusion/index.h"

#include <stdlib.h>

#define MOST_PIECES 16
#define LONG_RUN 16

/* A piece of one element has no step of its own, and takes that of a neighbour. */
bool lc_set_pieces(lc_index *index, int dim, const lc_piece *pieces, int count) {
  int64_t base = index->offset = pieces->first, step = 0;
  for (int i = count - 1; i >= 0; i--) step = pieces[i].length > 1 ? pieces[i].step : step;
  index->stride[dim] = step;
  for (int64_t i = 0, start = 0; i < count; start += pieces[i++].length) {
    int64_t slope = pieces[i].length > 1 ? pieces[i].step - step : 0,
            jump = pieces[i].first - (step + slope) * start - base;
    if (jump == 0 && slope == 0) continue;
    if (index->count == LC_INDEX_BREAKPOINTS) return false;
    index->breakpoints[index->count++] = (lc_breakpoint){dim, false, start, jump, slope};
    base += jump;
    step += slope;
  }
  return true;
}

bool lc_is_constant(const lc_index *index) {
  int64_t moves = index->count;
  for (int d = 0; d < LC_MAX_DIMS; d++) moves |= index->stride[d];
  return moves == 0;
}

static int64_t correction(const lc_breakpoint *b, int64_t at) {
  if (b->repeats) return b->jump * (at / b->start);
  return at < b->start ? 0 : b->jump + b->slope * at;
}

/* So far along one dimension. */
static int64_t index_along(const lc_index *index, int dim, int64_t at) {
  int64_t place = index->offset + index->stride[dim] * at;
  for (const lc_breakpoint *b = index->breakpoints; b < index->breakpoints + index->count; b++)
    if (b->dim == dim) place += correction(b, at);
  return place;
}

lc_piece lc_piece_at(const lc_index *index, int dim, int64_t from, int64_t end) {
  for (const lc_breakpoint *b = index->breakpoints; b < index->breakpoints + index->count; b++)
    if (b->dim == dim && b->start > from) end = lc_min(end, b->start);
  int64_t first = index_along(index, dim, from);
  return (lc_piece){end - from, first,
                    end - from > 1 ? index_along(index, dim, from + 1) - first : 0};
}

/* The inner index is over as few axes as describe it, since only those can be hard to cross. */
typedef struct {
  int64_t length, stride;
  const lc_breakpoint *breakpoints, *end;
  int64_t origin, low, high; /* the first coordinate that is reached, and the bounds of all */
  int movers;                /* how many dimensions go along it */
} axis;

static int merge_axes(axis *axes, const lc_index *inner, const lc_shape *shape) {
  const lc_breakpoint *next = inner->breakpoints, *end = next + inner->count;
  axis *last = NULL;
  for (int d = 0; d < shape->ndim; d++) {
    const lc_breakpoint *first = next;
    int64_t length = shape->dim[d];
    while (next < end && next->dim == d) next++;
    if (length == 1) continue;
    if (last && first == next && last->breakpoints == last->end &&
        last->stride == inner->stride[d] * length)
      length *= last->length;
    else last = last ? last + 1 : axes;
    *last = (axis){length, inner->stride[d], first, next};
  }
  return last ? (int)(last - axes) + 1 : 0;
}

/* Gives the coordinates of an element, and what the inner index has for it beyond its offset. */
static int64_t locate(int64_t *at, const axis *axes, int count, int64_t element) {
  int64_t place = 0;
  for (int a = count - 1; a >= 0; a--) {
    at[a] = a > 0 ? element % axes[a].length : element;
    if (a > 0) element /= axes[a].length;
    place += axes[a].stride * at[a];
    for (const lc_breakpoint *b = axes[a].breakpoints; b < axes[a].end; b++)
      place += correction(b, at[a]);
  }
  return place;
}

/* How many steps stay on the same side of every breakpoint, the first place included. */
static int64_t until_crossing(const axis *along, int64_t at, int64_t step, int64_t most) {
  for (const lc_breakpoint *b = along->breakpoints; step != 0 && b < along->end; b++) {
    if (step > 0 && at < b->start) most = lc_min(most, (b->start - 1 - at) / step + 1);
    if (step < 0 && at >= b->start) most = lc_min(most, (at - b->start) / -step + 1);
  }
  return most;
}

/* Two samples give each piece, as long as no coordinate runs over, which the bounds then show. */
static bool compose_by_pieces(lc_index *out, const lc_index *outer, int dim, int64_t length,
                              axis *axes, int count) {
  for (const lc_breakpoint *b = outer->breakpoints; b < outer->breakpoints + outer->count; b++)
    if (b->dim == dim && b->repeats) return false;
  lc_piece pieces[MOST_PIECES], *piece = pieces;
  int64_t first[LC_MAX_DIMS], second[LC_MAX_DIMS], least[LC_MAX_DIMS] = {0},
                                                   most[LC_MAX_DIMS] = {0};
  for (int64_t from = 0; from < length; from += piece++->length) {
    if (piece - pieces == MOST_PIECES) return false;
    lc_piece given = lc_piece_at(outer, dim, from, length);
    *piece = (lc_piece){given.length, locate(first, axes, count, given.first)};
    piece->step = locate(second, axes, count, given.first + given.step) - piece->first;
    for (int a = 0; a < count; a++)
      piece->length = until_crossing(&axes[a], first[a], second[a] - first[a], piece->length);
    for (int a = 0; a < count; a++) {
      int64_t start = first[a] - axes[a].origin, span;
      if (__builtin_mul_overflow(second[a] - first[a], piece->length - 1, &span) ||
          span > axes[a].length || span < -axes[a].length)
        return false;
      least[a] = lc_min(least[a], start + lc_min(0, span));
      most[a] = lc_max(most[a], start + lc_max(0, span));
    }
  }
  for (int a = 0; a < count; a++)
    if (axes[a].low + least[a] < 0 || axes[a].high + most[a] >= axes[a].length) return false;
  if (!lc_set_pieces(out, dim, pieces, (int)(piece - pieces))) return false;
  for (int a = 0; a < count; a++) {
    axes[a].movers += least[a] < most[a];
    axes[a].low += least[a];
    axes[a].high += most[a];
  }
  return true;
}

/* Takes as many of the steps as leave every coordinate within its axis, and gives their number. */
static int64_t take_steps(axis *axes, int count, const int64_t *second, int64_t steps) {
  for (int a = 0; a < count; a++) {
    int64_t step = second[a] - axes[a].origin,
            room = step > 0 ? axes[a].length - 1 - axes[a].high : axes[a].low;
    if (step != 0) steps = lc_min(steps, room / llabs(step) + 1);
  }
  for (int a = 0; a < count; a++) {
    int64_t span = (second[a] - axes[a].origin) * (steps - 1);
    axes[a].movers += 2 * (span != 0);
    axes[a].low += lc_min(span, 0);
    axes[a].high += lc_max(span, 0);
  }
  return steps;
}

/* A coordinate that goes along several axes is a number with a digit for each. Each digit is
   linear, and all but the first need a division. `out` has its offset. */
static bool compose_by_digits(lc_index *out, const lc_index *outer, int dim, const lc_shape *domain,
                              axis *axes, int count) {
  int64_t length = domain->dim[dim], second[LC_MAX_DIMS];
  for (int64_t unit = 1, base; unit < length; unit *= base) {
    int64_t end = length;
    for (const lc_breakpoint *b = outer->breakpoints; b < outer->breakpoints + outer->count; b++) {
      if (b->dim == dim && !b->repeats) return false;
      if (b->dim == dim && b->start > unit) end = lc_min(end, b->start);
    }
    int64_t place = locate(second, axes, count, index_along(outer, dim, unit)),
            jump = place - index_along(out, dim, unit), stride = llabs(out->stride[dim]);
    base = take_steps(axes, count, second, end / unit);
    if (base < 2 || end % (unit * base) != 0 || out->count == LC_INDEX_BREAKPOINTS) return false;
    /* That is a transposition, which only a program with both dimensions does by patches. */
    if (dim == domain->ndim - 1 && unit >= LONG_RUN && stride > 2 &&
        llabs(place - out->offset) < stride)
      return false;
    if (unit == 1) out->stride[dim] = jump;
    else if (jump != 0) out->breakpoints[out->count++] = (lc_breakpoint){dim, true, unit, jump};
  }
  return true;
}

static void scale(lc_index *out, const lc_index *outer, int64_t factor) {
  out->offset = outer->offset * factor;
  out->count = factor ? outer->count : 0;
  for (int d = 0; d < LC_MAX_DIMS; d++) out->stride[d] = outer->stride[d] * factor;
  for (int i = 0; i < out->count; i++) {
    const lc_breakpoint *b = &outer->breakpoints[i];
    out->breakpoints[i] =
        (lc_breakpoint){b->dim, b->repeats, b->start, b->jump * factor, b->slope * factor};
  }
}

static bool compose_over_axes(lc_index *out, const lc_index *outer, const lc_shape *domain,
                              axis *axes, int count) {
  int64_t origin[LC_MAX_DIMS];
  memset(out, 0, offsetof(lc_index, breakpoints));
  out->offset = locate(origin, axes, count, outer->offset);
  for (int a = 0; a < count; a++) axes[a].origin = axes[a].low = axes[a].high = origin[a];
  for (int d = 0; d < domain->ndim; d++)
    if (domain->dim[d] > 1 && !compose_by_pieces(out, outer, d, domain->dim[d], axes, count) &&
        !compose_by_digits(out, outer, d, domain, axes, count))
      return false;
  for (const axis *a = axes; a < axes + count; a++)
    for (const lc_breakpoint *b = a->breakpoints; a->movers > 1 && b < a->end; b++)
      if (a->low < b->start && b->start <= a->high) return false;
  return true;
}

bool lc_compose(lc_index *out, const lc_index *outer, const lc_shape *domain, const lc_index *inner,
                const lc_shape *shape) {
  axis axes[LC_MAX_DIMS];
  *axes = (axis){1};
  int count = merge_axes(axes, inner, shape);
  if (count <= 1 && inner->count == 0) scale(out, outer, axes->stride);
  else if (!compose_over_axes(out, outer, domain, axes, count)) return false;
  out->offset += inner->offset;
  return true;
}
