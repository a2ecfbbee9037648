#include "fusion/index.h"

#include <stdlib.h>

#define MOST_PIECES (2 * LC_INDEX_BREAKPOINTS)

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
    index->breakpoints[index->count++] = (lc_breakpoint){dim, start, jump, slope};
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

typedef struct {
  int64_t at[LC_MAX_DIMS];
} point;

static int64_t index_at(const lc_index *index, const point *p) {
  int64_t place = index->offset;
  for (int d = 0; d < LC_MAX_DIMS; d++) place += index->stride[d] * p->at[d];
  for (const lc_breakpoint *b = index->breakpoints; b < index->breakpoints + index->count; b++)
    if (p->at[b->dim] >= b->start) place += b->jump + b->slope * p->at[b->dim];
  return place;
}

/* The inner index is over as few axes as describe it, since only those can be hard to cross. */
typedef struct {
  const lc_index *outer;
  lc_index inner;
  lc_shape axes;
  point origin;
  point low, high;              /* bounds of the coordinates that are reached */
  unsigned movers[LC_MAX_DIMS]; /* the dimensions that go along each axis, as bits */
} composition;

static void merge_axes(composition *c, const lc_index *inner, const lc_shape *shape) {
  const lc_breakpoint *next = inner->breakpoints, *end = next + inner->count;
  bool was_linear = false;
  c->inner.offset = inner->offset;
  for (int d = 0; d < shape->ndim; d++) {
    if (shape->dim[d] == 1) continue;
    int last = c->axes.ndim - 1;
    bool is_linear = next == end || next->dim != d;
    if (is_linear && was_linear && c->inner.stride[last] == inner->stride[d] * shape->dim[d])
      c->axes.dim[last] *= shape->dim[d];
    else c->axes.dim[last = c->axes.ndim++] = shape->dim[d];
    c->inner.stride[last] = inner->stride[d];
    for (; next < end && next->dim == d; next++)
      c->inner.breakpoints[c->inner.count++] =
          (lc_breakpoint){last, next->start, next->jump, next->slope};
    was_linear = is_linear;
  }
}

/* Where the outer index leads, from so far along one dimension. */
static point reach(const composition *c, int dim, int64_t distance) {
  point p = {{0}};
  p.at[dim] = distance;
  int64_t rest = index_at(c->outer, &p);
  p.at[dim] = 0;
  for (int a = c->axes.ndim - 1; a > 0; rest /= c->axes.dim[a--]) p.at[a] = rest % c->axes.dim[a];
  p.at[0] = rest;
  return p;
}

static int64_t end_of_piece(const lc_index *index, int dim, int64_t from, int64_t length) {
  for (const lc_breakpoint *b = index->breakpoints; b < index->breakpoints + index->count; b++)
    if (b->dim == dim && b->start > from) return b->start;
  return length;
}

lc_piece lc_piece_at(const lc_index *index, int dim, int64_t from, int64_t end) {
  point first = {{0}}, second = {{0}};
  int64_t length = lc_min(end_of_piece(index, dim, from, end), end) - from;
  first.at[dim] = from;
  second.at[dim] = from + (length > 1);
  return (lc_piece){length, index_at(index, &first),
                    index_at(index, &second) - index_at(index, &first)};
}

/* How many steps stay on the same side of every breakpoint, the first place included. */
static int64_t until_crossing(const lc_index *index, const point *first, const point *second,
                              int64_t most) {
  for (const lc_breakpoint *b = index->breakpoints; b < index->breakpoints + index->count; b++) {
    int64_t at = first->at[b->dim], step = second->at[b->dim] - at;
    if (step > 0 && at < b->start) most = lc_min(most, (b->start - 1 - at) / step + 1);
    if (step < 0 && at >= b->start) most = lc_min(most, (at - b->start) / -step + 1);
  }
  return most;
}

/* Two samples give each piece, as long as no coordinate runs over, which the bounds then show. */
static bool compose_along(composition *c, lc_index *out, int dim, int64_t length) {
  lc_piece pieces[MOST_PIECES];
  point least = {{0}}, most = {{0}};
  int count = 0;
  for (int64_t from = 0; from < length; from += pieces[count++].length) {
    int64_t left = end_of_piece(c->outer, dim, from, length) - from;
    point first = reach(c, dim, from), second = left > 1 ? reach(c, dim, from + 1) : first;
    if (count == MOST_PIECES) return false;
    int64_t place = index_at(&c->inner, &first),
            size = until_crossing(&c->inner, &first, &second, left);
    pieces[count] = (lc_piece){size, place, index_at(&c->inner, &second) - place};
    for (int a = 0; a < c->axes.ndim; a++) {
      int64_t start = first.at[a] - c->origin.at[a], step = second.at[a] - first.at[a];
      if (size > 1 && llabs(step) > c->axes.dim[a] / (size - 1)) return false;
      least.at[a] = lc_min(least.at[a], start + lc_min(0, step * (size - 1)));
      most.at[a] = lc_max(most.at[a], start + lc_max(0, step * (size - 1)));
    }
  }
  for (int a = 0; a < c->axes.ndim; a++) {
    c->low.at[a] += least.at[a];
    c->high.at[a] += most.at[a];
    c->movers[a] |= (unsigned)(least.at[a] < most.at[a]) << dim;
    if (c->low.at[a] < 0 || c->high.at[a] >= c->axes.dim[a]) return false;
  }
  return lc_set_pieces(out, dim, pieces, count);
}

bool lc_compose(lc_index *out, const lc_index *outer, const lc_shape *domain, const lc_index *inner,
                const lc_shape *shape) {
  composition c = {outer};
  merge_axes(&c, inner, shape);
  c.origin = c.low = c.high = reach(&c, 0, 0);
  memset(out, 0, offsetof(lc_index, breakpoints));
  out->offset = index_at(&c.inner, &c.origin);
  for (int d = 0; d < domain->ndim; d++)
    if (domain->dim[d] > 1 && !compose_along(&c, out, d, domain->dim[d])) return false;
  for (const lc_breakpoint *b = c.inner.breakpoints; b < c.inner.breakpoints + c.inner.count; b++) {
    bool is_crossed = c.low.at[b->dim] < b->start && b->start <= c.high.at[b->dim];
    if (is_crossed && __builtin_popcount(c.movers[b->dim]) > 1) return false;
  }
  return true;
}
