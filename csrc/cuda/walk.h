/* How the general and the fused elementwise kernels find their elements. Each thread takes a quad:
   four neighbours along the last dimension. C, nvcc and NVRTC all compile this header. */
#ifndef LC_WALK_H
#define LC_WALK_H

#include "shared/row_index.h"

#define LC_BLOCK 256
#define LC_QUAD 4

/* Where an operand is transposed, a block covers a patch of the last two dimensions, so that it
   uses whole cache lines of every operand. */
#define LC_PATCH_QUADS 8
#define LC_PATCH_ROWS (LC_BLOCK / LC_PATCH_QUADS)

typedef struct lc_walk {
  int ndim;
  bool patched;
  int64_t count;              /* of quads, or of patches */
  int64_t steps[LC_MAX_DIMS]; /* the same, along each dimension */
  int64_t rows, columns;      /* the last two dimensions, in elements */
  lc_row_index index;
} lc_walk;

typedef enum {
  LC_PORT_PACKED, /* every whole quad is contiguous and aligned */
  LC_PORT_STRIDED,
  LC_PORT_BY_ROW,
  LC_PORT_IMMEDIATE
} lc_port_mode;

typedef struct lc_port {
  union {
    char *data;
    lc_scalar value;
  };
  lc_dtype dtype;
  lc_port_mode mode;
  int64_t stride[LC_MAX_DIMS]; /* innermost first, as are the steps */
} lc_port;

#endif
