/* Shares out a command among threads. */
#ifndef LC_PARTITION_H
#define LC_PARTITION_H

#include "cuda/common/iteration.h"
#include "device/command.h"

/* A line up to this long is folded by one block, which can keep it in registers. */
#define LC_LONGEST_LINE 8192
/* From so many elements on, a launch is a small part of the time. */
#define LC_LARGE_PROGRAM (1 << 20)
/* So many of float32, roughly. */
#define LC_FILLS_THE_CACHE (1 << 22)

/* The patches for a transposed operand. */
#define LC_PATCH_BITS 3
#define LC_PATCH_VEC4S (1 << LC_PATCH_BITS)
#define LC_PATCH_ROWS (LC_BLOCK / LC_PATCH_VEC4S)

/* order[i] is the command's dimension that the walk has as its ith. */
typedef int lc_order[LC_MAX_DIMS];

/* Returns how many blocks cover the elements. The shape has been simplified. */
int64_t lc_plan_walk(lc_walk *walk, lc_order order, const lc_shape *shape,
                     const lc_operand *operands, int count, const lc_program *program);
void lc_plan_fold_walk(lc_walk *walk, lc_order order, const lc_shape *shape, int first, int end);
/* Writes only as many strides as the walk has dimensions. */
lc_accessor_mode lc_plan_accessor(lc_accessor *accessor, const lc_operand *operand,
                                  const lc_breakpoint *breakpoints, const lc_walk *walk,
                                  const lc_order order);

/* For the middle of three dimensions. The pass over the parts' totals is the `last`. */
lc_lines lc_plan_lines(const lc_shape *three, bool last);
/* Whether each vec4 has neighbouring elements, from a multiple of four on. */
static inline bool lc_is_in_step(lc_layout layout) {
  return !layout.spread && (layout.folded < 2 || layout.whole);
}

/* What a breakpoint adds to the stride, on average. */
static inline double lc_pace_of(const lc_breakpoint *point) {
  return point->repeats ? (double)point->jump / (double)point->start : (double)point->slope;
}

static inline uint32_t lc_strip_blocks(const lc_shape *three) {
  return (uint32_t)lc_ceil_div(lc_ceil_div(three->dim[1], LC_STRIP) * three->dim[2],
                               LC_TILE_THREADS);
}
size_t lc_fold_scratch(lc_traversal traversal, const lc_shape *three);

#endif
