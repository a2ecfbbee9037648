#include "cuda/common/partition.h"

#include <stdlib.h>

#define ENOUGH_BLOCKS 2048
#define STENCIL_BITS 6         /* of its patches' width, or one less if that pads the rows less */
#define FEW_ELEMENTS (1 << 16) /* take the least time when spread over the most threads */
#define MANY_ELEMENTS (1 << 22)
#define LONG_ROW (1 << 15)

/* Where an index is divided before it has a stride, that is its mean step. */
static double pace_along(const lc_operand *operand, const lc_breakpoint *breakpoints, int dim) {
  for (unsigned left = operand->stride[dim] ? 0 : operand->breakpoints; left; left &= left - 1) {
    const lc_breakpoint *point = &breakpoints[__builtin_ctz(left)];
    if (point->dim == dim && point->repeats) return fabs(lc_pace_of(point));
  }
  return fabs((double)operand->stride[dim]);
}

/* Of the width of patches that are no higher than they need be. */
static int patch_bits_for(int64_t rows) {
  int bits = LC_PATCH_BITS;
  while (LC_BLOCK >> (bits + 1) >= rows) bits++;
  return bits;
}

/* A few short rows find each other's lines in the cache. A few long ones would each read all. */
static bool suits_patches(int64_t rows, int64_t columns) {
  return rows >= LC_PATCH_ROWS ? columns / LC_VEC4 >= LC_PATCH_VEC4S
                               : rows > 1 && columns >= LONG_ROW;
}

/* The dimension, other than the last, along which some operand runs; or -1 if patches cannot
   help. */
static int transposed_dimension(const lc_shape *shape, const lc_operand *operands, int count,
                                const lc_breakpoint *breakpoints) {
  int last = shape->ndim - 1;
  for (const lc_operand *each = operands; last > 0 && each < operands + count; each++) {
    if (pace_along(each, breakpoints, last) <= 1) continue;
    for (int d = 0; d < last; d++) {
      double pace = pace_along(each, breakpoints, d);
      if (pace > 0 && pace <= 1 && suits_patches(shape->dim[d], shape->dim[last])) return d;
    }
  }
  return -1;
}

static bool is_packed(const lc_operand *operand, int ndim, const lc_order order) {
  int64_t misaligned = 0;
  for (int d = 1; d < ndim; d++) misaligned |= operand->stride[order[d]];
  return operand->stride[order[0]] == 1 && misaligned % LC_VEC4 == 0 &&
         ((uintptr_t)operand->data & (uintptr_t)(LC_VEC4 * lc_width(operand->dtype) - 1)) == 0;
}

static lc_accessor_mode mode_of(const lc_operand *operand, const lc_breakpoint *breakpoints,
                                lc_layout layout, const lc_order order) {
  if (operand->access == LC_BY_ROW) return LC_PER_ROW;
  if (operand->access == LC_IMMEDIATE) return LC_IMMEDIATE_VALUE;
  int64_t stride = operand->stride[order[0]], starts = 0, shifts = 0;
  for (unsigned left = operand->breakpoints; left; left &= left - 1) {
    const lc_breakpoint *point = &breakpoints[__builtin_ctz(left)];
    starts |= point->dim == order[0] ? point->start : 0;
    shifts |= point->jump | point->slope;
  }
  bool in_step = lc_is_in_step(layout) && operand->access == LC_BY_STRIDE;
  if (starts == 0 && stride == 0) return LC_UNIFORM;
  if (starts != 0 && starts % LC_VEC4 == 0 && in_step) return LC_PACKED_IN_PIECES;
  if (starts == 0 && shifts % LC_VEC4 == 0 && in_step && is_packed(operand, layout.ndim, order))
    return LC_PACKED;
  return stride == 1 ? LC_CONSECUTIVE : LC_STRIDED;
}

/* A warp that takes its vec4s an element at a time asks for each line of the cache four times,
   unless its threads' elements are neighbours. Rows are then padded, which must not waste much. */
static bool should_spread(const lc_shape *shape, const lc_order order, const lc_operand *operands,
                          int count, const lc_program *program) {
  int64_t columns = shape->dim[order[0]], run = (int64_t)LC_WARP * LC_VEC4;
  bool some_loose = false;
  if (lc_ceil_div(columns, run) * run > columns + columns / 4) return false;
  for (const lc_operand *each = operands; each < operands + count; each++) {
    lc_accessor_mode mode =
        mode_of(each, program->breakpoints, (lc_layout){(uint8_t)shape->ndim}, order);
    if (mode == LC_PER_ROW) return false;
    some_loose |= (mode == LC_STRIDED || mode == LC_CONSECUTIVE) && each->access == LC_BY_STRIDE &&
                  (each->written || lc_width(each->dtype) >= 4);
  }
  /* Neighbours tend to gather neighbours. Random numbers are made four in a row. */
  for (const lc_step *step = program->steps; step < program->steps + program->length; step++) {
    if (step->opcode == LC_DRAW) return false;
    some_loose |= (step->opcode == LC_GATHER || step->opcode == LC_SCATTER) &&
                  operands[step->in[LC_OPERAND_AT]].stride[order[0]] == 0;
  }
  return some_loose;
}

/* Whether some array is read at several places, which are likely to be in neighbouring rows. */
static bool is_stencil(const lc_operand *operands, int count, int row) {
  for (const lc_operand *a = operands; a < operands + count; a++)
    for (const lc_operand *b = operands; a->data && a->stride[row] && !a->written && b < a; b++)
      if (!b->written && a->data - a->offset == b->data - b->offset &&
          (a->breakpoints != b->breakpoints ||
           llabs(a->offset - b->offset) >= llabs(a->stride[row]) * lc_width(a->dtype) / 2))
        return true;
  return false;
}

static uint8_t few_columns(int ndim, int64_t columns) {
  return ndim > 1 && columns < LC_VEC4 ? (uint8_t)columns : 0;
}

int64_t lc_plan_walk(lc_walk *walk, lc_order order, const lc_shape *shape,
                     const lc_operand *operands, int count, const lc_program *program) {
  int ndim = shape->ndim,
      turned = transposed_dimension(shape, operands, count, program->breakpoints);
  for (int d = 0; d < LC_MAX_DIMS; d++) order[d] = d < ndim ? ndim - 1 - d : 0;
  if (turned >= 0) {
    order[ndim - 1 - turned] = order[1];
    order[1] = turned;
  }
  lc_layout layout = {
      (uint8_t)ndim, .patched = turned >= 0 ? (uint8_t)patch_bits_for(shape->dim[turned]) : 0,
      .turns = 1, .spread = turned < 0 && should_spread(shape, order, operands, count, program)};
  layout.down = ndim > 1 && turned < 0 && lc_size(shape) >= LC_LARGE_PROGRAM &&
                shape->dim[order[0]] >= (int64_t)LC_WARP * LC_VEC4 &&
                shape->dim[order[1]] >= LC_PATCH_ROWS && is_stencil(operands, count, order[1]);
  if (layout.down)
    layout.patched =
        STENCIL_BITS - lc_ceil_div(shape->dim[order[0]], LC_VEC4 << (STENCIL_BITS - 1)) % 2;
  layout.whole = !layout.spread && shape->dim[order[0]] % LC_VEC4 == 0;
  layout.few_columns = few_columns(ndim, shape->dim[order[0]]);
  *walk = (lc_walk){layout, 1, shape->dim[order[1]], shape->dim[order[0]]};
  for (int d = 0; d < ndim; d++) {
    int64_t steps = shape->dim[order[d]];
    if (d == 0) steps = lc_ceil_div(steps, LC_VEC4);
    if (d == 0 && layout.spread) steps = lc_ceil_div(steps, LC_WARP) * LC_WARP;
    if (d < 2 && layout.patched)
      steps = lc_ceil_div(steps, d == 0 ? 1 << layout.patched : LC_BLOCK >> layout.patched);
    walk->steps[d] = steps;
    walk->count *= steps;
  }
  return layout.patched ? walk->count : lc_ceil_div(walk->count, LC_BLOCK);
}

void lc_plan_fold_walk(lc_walk *walk, lc_order order, const lc_shape *shape, int first, int end) {
  int ndim = 0;
  for (int d = end - 1; d >= first; d--) order[ndim++] = d;
  for (int d = shape->ndim - 1; d >= 0; d--)
    if (d < first || d >= end) order[ndim++] = d;
  int64_t columns = shape->dim[end - 1];
  *walk = (lc_walk){{(uint8_t)ndim, (uint8_t)(end - first), .whole = columns % LC_VEC4 == 0,
                     .few_columns = end - first == 1 ? few_columns(ndim, columns) : 0, .turns = 1},
                    .columns = columns};
  for (int d = 0; d < ndim; d++) walk->steps[d] = shape->dim[order[d]];
}

lc_accessor_mode lc_plan_accessor(lc_accessor *accessor, const lc_operand *operand,
                                  const lc_breakpoint *breakpoints, const lc_walk *walk,
                                  const lc_order order) {
  lc_layout layout = walk->layout;
  if (operand->access == LC_OWN_INDEX)
    accessor->first_index = operand->offset / lc_width(operand->dtype);
  else accessor->data = operand->data;
  for (int d = 0; d < layout.ndim; d++) accessor->stride[d] = operand->stride[order[d]];
  return mode_of(operand, breakpoints, layout, order);
}

static int64_t clamp(int64_t value, int64_t low, int64_t high) {
  return lc_max(low, lc_min(value, high));
}

/* The fewest lanes, a power of two, that leave none of them more than so many elements. */
static int64_t lanes_for(int64_t length, int64_t each) {
  int64_t lanes = 1;
  while (lanes < LC_BLOCK && lanes * each < length) lanes *= 2;
  return lanes;
}

static int64_t choose_lanes(const lc_shape *three, bool last) {
  int64_t length = three->dim[1], inner = three->dim[2], most = lanes_for(length, LC_VEC4);
  bool few = lc_size(three) <= FEW_ELEMENTS;
  /* Joining lanes costs shuffles, and across warps a barrier, so each does more first. */
  bool is_long = lc_size(three) >= MANY_ELEMENTS && length > (int64_t)LC_BLOCK * LC_VEC4;
  if (inner == 1) return few ? most : lanes_for(length, is_long ? 32 : 16);
  int64_t side_by_side = lanes_for(lc_min(inner, few ? 8 : last ? LC_WARP : LC_BLOCK), 1);
  /* A line that fits on the chip takes as many lanes as that needs. */
  if (!last && length <= LC_LONGEST_LINE / LC_WARP)
    side_by_side = lc_min(side_by_side, lc_max(LC_BLOCK / lanes_for(length, 16), LC_WARP));
  return lc_min(most, LC_BLOCK / side_by_side);
}

lc_lines lc_plan_lines(const lc_shape *three, bool last) {
  int64_t length = three->dim[1], inner = three->dim[2], lanes = choose_lanes(three, last);
  int64_t share =
      lc_size(three) / ((int64_t)ENOUGH_BLOCKS * LC_BLOCK) / 16 * 16; /* of one thread */
  lc_lines lines = {three->dim[0] * inner, length, inner,
                    lanes * clamp(share, 32, inner == 1 ? 128 : 512)};
  if (last || length <= (inner == 1 ? LC_LONGEST_LINE : lines.part_length))
    lines.part_length = length;
  lines.parts = (uint32_t)lc_ceil_div(length, lines.part_length);
  lines.groups = (uint32_t)lc_ceil_div(lines.count, LC_BLOCK / lanes);
  lines.lane_bits = __builtin_ctzll((uint64_t)lanes);
  return lines;
}

size_t lc_fold_scratch(lc_traversal traversal, const lc_shape *three) {
  if (traversal == LC_ALONG_ROWS && three->dim[2] > 1)
    return three->dim[1] > LC_STRIP
               ? (size_t)(lc_ceil_div(three->dim[1], LC_STRIP) * three->dim[2]) * 2 *
                     sizeof(lc_accumulator)
               : 0;
  /* A tile's summary is two totals and a count. */
  if (traversal == LC_ALONG_ROWS)
    return three->dim[1] > LC_ROW_TILE
               ? (size_t)lc_ceil_div(three->dim[1], LC_ROW_TILE) * 3 * sizeof(lc_accumulator)
               : 0;
  lc_lines lines = lc_plan_lines(three, false);
  return lines.parts > 1 ? (size_t)lines.count * lines.parts * sizeof(lc_accumulator) : 0;
}
