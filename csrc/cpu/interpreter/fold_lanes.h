/* Folds the columns of a matrix, a row at a time, which suits vector instructions. A narrow matrix
   goes several rows at a time, each into a group of lanes of its own. */
#ifndef LC_FOLD_LANES_H
#define LC_FOLD_LANES_H

#include "cpu/cpu.h"

#define LC_MOST_LANES 1024
#define LC_GROUPED_LANES 32 /* the most that groups come to */

typedef struct {
  const lc_fold *fold;
  lc_dtype dtype; /* of the values: float32, or a wide one */
  int64_t width, groups;
  lc_scalar *totals; /* for each lane */
  /* The row of each maximum, less its group's number; a product's exponent; or as a double, the
     scaled total of the outliers that a sum leaves out. Squares that are too small count below
     0. */
  int64_t *tags;
} lc_lanes;

/* How many rows go at a time. It depends only on the shape, and so does the order of a sum. */
static inline int64_t lc_groups_for(int64_t length, int64_t inner) {
  int64_t groups = 1;
  while (2 * groups * inner <= LC_GROUPED_LANES && 8 * groups <= length) groups *= 2;
  return groups;
}

static inline size_t lc_lanes_bytes(int64_t width, int64_t groups) {
  return (size_t)lc_ceil_div(width * groups, 8) * 8 * (sizeof(lc_scalar) + sizeof(int64_t));
}

/* Over that many bytes of `room`, as they are. Some folds use only one of the groups. */
lc_lanes lc_lanes_in(char *room, const lc_fold *fold, lc_dtype dtype, int64_t width,
                     int64_t groups);
void lc_clear_lanes(const lc_lanes *lanes, int64_t first_row);
/* The rows are `pitch` apart. Only the last may fall short of a
   whole number of groups. */
void lc_add_rows(const lc_lanes *lanes, const void *values, int64_t pitch, int64_t first_row,
                 int64_t count);
/* These two leave the totals of the columns in the first lanes. */
void lc_join_groups(const lc_lanes *lanes);
void lc_join_lanes(const lc_lanes *earlier, const lc_lanes *later);
void lc_store_lanes(const lc_lanes *lanes, int64_t length, void *results, int64_t place);

#endif
