#include "array/operand.h"

#include <string.h>

#define SHORT_ROW 64

lc_operand lc_as_source(const lc_array *array) {
  lc_operand operand;
  lc_set_operand(&operand, array, false);
  return operand;
}

lc_operand lc_as_target(const lc_array *array) {
  lc_operand operand;
  lc_set_operand(&operand, array, true);
  return operand;
}

static void swap(int64_t *values, int a, int b) {
  int64_t value = values[a];
  values[a] = values[b];
  values[b] = value;
}

#define EACH_BREAKPOINT(point, command) \
  for (lc_breakpoint *point = (command)->as.program.breakpoints; \
       point && \
       point < (command)->as.program.breakpoints + (command)->as.program.breakpoint_count; \
       point++)

static void swap_dimensions(lc_command *command, int a, int b) {
  EACH_BREAKPOINT(point, command)
  point->dim = point->dim == a ? b : point->dim == b ? a : point->dim;
  swap(command->shape.dim, a, b);
  for (int i = 0; i < command->count; i++) swap(command->operands[i].stride, a, b);
}

/* Whether every operand steps over `outer` exactly as it would if `inner` simply went on. */
static bool continues(const lc_command *command, int outer, int inner) {
  /* A breakpoint is cheaper between rows than within one, unless they are short. */
  EACH_BREAKPOINT(point, command)
  if (point->dim == inner ||
      (point->dim == outer && (point->slope || command->shape.dim[inner] >= SHORT_ROW)))
    return false;
  for (int i = 0; i < command->count; i++) {
    const int64_t *stride = command->operands[i].stride;
    if (stride[outer] != stride[inner] * command->shape.dim[inner]) return false;
  }
  return true;
}

static void absorb(lc_command *command, int outer, int inner) {
  int64_t *dim = command->shape.dim;
  EACH_BREAKPOINT(point, command)
  if (point->dim == outer) point->dim = inner, point->start *= dim[inner];
  dim[inner] *= dim[outer];
}

/* Merges what it can of the dimensions from `first` up to `end`, moving them down to `to`. Returns
   where they then end. */
static int merge(lc_command *command, int first, int end, int to) {
  int64_t *dim = command->shape.dim;
  if (first == end) return to;
  if (to != first) swap_dimensions(command, to, first);
  for (int d = first + 1; d < end; d++) {
    if (dim[d] == 1) continue;
    if (dim[to] == 1 || continues(command, to, d)) absorb(command, to, d);
    else to++;
    swap_dimensions(command, to, d);
  }
  return to + 1;
}

/* A scatter's table has no stride along its indices, which go farthest. */
static int64_t reach_of(int64_t stride) { return stride ? llabs(stride) : INT64_MAX; }

void lc_simplify(lc_command *command) {
  lc_shape *shape = &command->shape;
  if (shape->ndim == 0) *shape = lc_vector(1);
  if (shape->ndim == 1) return;

  /* Follow the output's order in memory. */
  const lc_operand *out = command->operands;
  while (!out->written) out++;
  for (int d = 1; d < shape->ndim; d++)
    for (int e = d; e > 0 && reach_of(out->stride[e - 1]) < reach_of(out->stride[e]); e--)
      swap_dimensions(command, e - 1, e);
  shape->ndim = merge(command, 0, shape->ndim, 0);
}

/* Where the folded dimensions end, and the others before them, once they have been put together. */
static int end_of(unsigned axes) { return axes ? 32 - __builtin_clz(axes) : 0; }
static int first_of(unsigned axes) { return end_of(axes) - __builtin_popcount(axes); }

lc_shape lc_lines_along(const lc_shape *shape, unsigned axes) {
  lc_shape three = {3, {1, 1, 1}};
  for (int d = 0; d < shape->ndim; d++)
    three.dim[axes >> d & 1 ? 1 : d < end_of(axes) ? 0 : 2] *= shape->dim[d];
  return three;
}

void lc_simplify_lines(lc_command *command, unsigned axes) {
  lc_shape *shape = &command->shape;
  if (shape->ndim == 0) {
    *shape = lc_vector(1);
    axes = 1;
  }
  int first = first_of(axes), end = end_of(axes);
  for (int d = 0, passed = 0; d < end; d++) {
    if (axes >> d & 1) passed++;
    else
      for (int e = d; e > d - passed; e--) swap_dimensions(command, e - 1, e);
  }
  int outer = merge(command, 0, first, 0), folded = merge(command, first, end, outer);
  shape->ndim = merge(command, end, shape->ndim, folded);
  if (shape->ndim > folded && shape->dim[folded] == 1) shape->ndim = folded;
  command->as.program.first = outer;
  command->as.program.end = folded;
}
