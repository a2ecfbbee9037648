/* How kernels find their elements. A thread takes a vec4 at a time: four elements along the last
   dimension, or along a fold's line. C, nvcc and NVRTC all compile this header. */
#ifndef LC_ITERATION_H
#define LC_ITERATION_H

#include "shared/row_index.h"

#define LC_BLOCK 256
#define LC_WARP 32
#define LC_VEC4 4

/* Jagged rows are folded in tiles of equal size. */
#define LC_TILE_THREADS 64
#define LC_PER_THREAD 16
#define LC_ROW_TILE ((int64_t)LC_TILE_THREADS * LC_PER_THREAD)
/* Rows of vectors are folded in strips of so many. */
#define LC_STRIP 128

/* The part of a walk that a compiled kernel has as constants. */
typedef struct {
  uint8_t ndim;
  uint8_t folded; /* how many of the innermost dimensions make a line */
  /* Unless this is 0, a block covers a patch of the last two dimensions, 2^patched vec4s wide. It
     then uses whole cache lines of a transposed operand, or each row of a stencil several times. */
  uint8_t patched;
  bool spread; /* a vec4's elements are a warp apart, which suits rows that are not aligned */
  bool whole;  /* every vec4 has four elements */
  uint8_t few_columns; /* how many, if there are several rows, each of less than a vec4 */
  uint8_t turns;       /* a compiled program's block does the work of so many */
  bool down;           /* and then a thread has the same columns of that many rows */
} lc_layout;

/* Here and in an accessor, dimensions go from the innermost out. */
typedef struct {
  lc_layout layout;
  int64_t count;              /* of vec4s, or of patches */
  int64_t rows, columns;      /* the last two dimensions, in elements */
  int64_t steps[LC_MAX_DIMS]; /* vec4s or patches along each dimension; in a fold, elements */
} lc_walk;

typedef struct {
  union {
    char *data;
    int64_t first_index; /* if it has no memory */
  };
  int64_t stride[LC_MAX_DIMS];
} lc_accessor;

typedef enum {
  LC_STRIDED,
  LC_PACKED,           /* every whole vec4 is contiguous and aligned */
  LC_UNIFORM,          /* a vec4 is one element, four times */
  LC_CONSECUTIVE,      /* the stride is 1, but vec4s may not be aligned */
  LC_PACKED_IN_PIECES, /* no vec4 has a breakpoint within it, so some may be packed */
  LC_PER_ROW,
  LC_IMMEDIATE_VALUE
} lc_accessor_mode;

/* What a compiled program knows of a breakpoint. The last never parts the elements of a vec4. */
enum { LC_JUMPS, LC_BENDS, LC_DIVIDES, LC_DIVIDES_VEC4S };

/* How a dense fold is shared out. A long line is cut into parts, whose totals are folded again. A
   part's vec4s go to its lanes in turn. This alone decides the order of a sum. */
typedef struct {
  int64_t count, length;
  int64_t inner; /* how many lines lie side by side in memory */
  int64_t part_length;
  uint32_t parts, groups; /* a block takes one part of one group of lines */
  int lane_bits;
} lc_lines;

#endif
