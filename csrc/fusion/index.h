/* Which element of a buffer belongs to each element of a shape. docs/fusion.md has the form. */
#ifndef LC_FUSION_INDEX_H
#define LC_FUSION_INDEX_H

#include "device/command.h"

#define LC_INDEX_BREAKPOINTS 8
#define LC_MAX_PIECES 4 /* of one join */

/* In elements. Breakpoints are in order, and strides that cannot matter are 0. */
typedef struct {
  int64_t offset, stride[LC_MAX_DIMS];
  int64_t count;
  lc_breakpoint breakpoints[LC_INDEX_BREAKPOINTS];
} lc_index;

/* A stretch along one dimension, with every other coordinate at 0. */
typedef struct {
  int64_t length;
  int64_t first, step; /* of the index */
} lc_piece;

/* Has the index go through the pieces along a dimension, with as few breakpoints as it can. Earlier
   dimensions come first. Fails if there is no room for them. */
bool lc_set_pieces(lc_index *index, int dim, const lc_piece *pieces, int count);

/* `outer` takes `domain` to the elements of `shape`, counted in row-major order, and `inner` takes
   those on to a buffer. Fails if going through both is no index. */
bool lc_compose(lc_index *out, const lc_index *outer, const lc_shape *domain, const lc_index *inner,
                const lc_shape *shape);

/* The piece that goes from a place to the next breakpoint, or else to `end`. */
lc_piece lc_piece_at(const lc_index *index, int dim, int64_t from, int64_t end);
bool lc_is_constant(const lc_index *index);

static inline size_t lc_index_bytes(const lc_index *index) {
  return offsetof(lc_index, breakpoints) + (size_t)index->count * sizeof(lc_breakpoint);
}

#endif
