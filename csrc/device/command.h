/* The device work that is asked of a back end, as plain data. All of it has been checked, and
   no written operand overlaps one that is read unless they match element for element. */
#ifndef LC_COMMAND_H
#define LC_COMMAND_H

#include <stddef.h>

#include "shared/arith.h"
#include "shared/fault.h"
#include "shared/fold.h"
#include "shared/row_index.h"
#include "shared/sequence.h"

typedef struct {
  int ndim;
  int64_t dim[LC_MAX_DIMS];
} lc_shape;

typedef enum {
  LC_BY_STRIDE,
  LC_BY_ROW, /* one element for each row of the command's index, stride[0] apart */
  LC_IMMEDIATE
} lc_access;

typedef struct {
  struct lc_buffer *buffer; /* not for back ends; enqueuing turns it and `offset` into `data` */
  int64_t offset;
  char *data;
  lc_scalar value;
  lc_dtype dtype;
  lc_access access;
  bool written;
  int64_t stride[LC_MAX_DIMS]; /* in elements, along the command's shape */
} lc_operand;

typedef struct {
  const char *name;
  int arity;
  lc_domain domain;
  lc_op_form form;
  lc_effort effort;
} lc_op_info;

static inline const lc_op_info *lc_op_describe(lc_op op) {
#define LC_OP_INFO(id, name, arity, domain, form, effort, own_kernels, integer, real) \
  {name, arity, domain, form, effort},
  static const lc_op_info table[] = { LC_OPS(LC_OP_INFO) };
  return &table[op];
}

static inline const char *lc_c_name(lc_dtype dtype) { return lc_dtype_describe(dtype).c_name; }

/* Operands are cast to `compute` first. */
typedef struct {
  lc_op op;
  lc_dtype compute;
  bool exact; /* a comparison that has to consult lc_residue */
} lc_operation;

typedef struct {
  unsigned grid[3], block[3];
  size_t shared;
} lc_launch_size;

/* Each with its operands, the written ones first. They are contiguous unless said otherwise. */
typedef enum {
  LC_TRANSFER = 1,    /* to, from: dim[0] bytes; either may be staging memory */
  LC_FENCE,           /* marks `fence`, for a later wait */
  LC_MAP,             /* out, then the operation's operands; all strided */
  LC_FUSED,           /* those of the program that `code` came from; all strided */
  LC_RANGE,           /* out */
  LC_RANDOM,          /* out, and an int64 pair that is added to seed and draw, if there is one */
  LC_FOLD,            /* out, in: over the middle of three dimensions, none of them 0 */
  LC_FOLD_ROWS,       /* out, in: over the index's rows; those of empty rows stay untouched */
  LC_SCAN_ROWS,       /* out, in */
  LC_SORT_ROWS,       /* out, in */
  LC_TAKE,            /* out, table, indices: see `pick` */
  LC_PUT,             /* table, values, indices */
  LC_NONZERO,         /* out, mask of dim[0]: positions, counted from `origin` */
  LC_MATMUL,          /* out, a, b: shape is m, n, k; a and b each have one stride of 1 */
  LC_PLAN_ROWS,       /* the index's words, for dim[0] ranks */
  LC_FOLLOW_POINTERS, /* out, pointer table: the index's rows, read through the table */
  LC_LAUNCH,          /* the kernel's parameters, then what its pointer tables point into */
  LC_REPLAY           /* the captured graph `code` */
} lc_command_kind;

/* Something that a command needs, and that a graph which keeps the command keeps too. */
typedef struct lc_counted {
  size_t references;
  void (*destroy)(struct lc_counted *);
} lc_counted;

typedef struct {
  lc_command_kind kind;
  int count;
  lc_operand *operands;
  lc_shape shape;
  lc_row_index index;
  struct lc_rows *rows; /* not for back ends: what the index points into */
  void *scratch;
  size_t scratch_bytes;
  void *code; /* from the back end's load, fuse or capture */
  lc_counted *code_owner;
  bool recorded; /* it will run as part of a graph */
  union {
    int fence;
    lc_operation operation;
    lc_range range;
    lc_fold fold;
    int64_t origin;
    struct {
      uint64_t seed, draw;
      bool normal;
    } random;
    struct {
      bool descending, indices;
    } sort;
    /* Shape is that of one entry of the table, and the table's strides go along it. Entries are
       `pitch` elements apart. */
    struct {
      int64_t count, pitch;
      bool add;
      lc_index_check check;
    } pick;
    struct {
      lc_launch_size size;
      int parameters;
    } launch;
  } as;
} lc_command;

/* Takes null too. */
static inline void lc_counted_drop(lc_counted *counted) {
  if (counted && --counted->references == 0) counted->destroy(counted);
}

/* A fused kernel, as straight-line code. Instruction i gives value i. All but LC_APPLY take the
   command's next operand. */
typedef enum { LC_LOAD, LC_LOAD_BY_ROW, LC_CONSTANT, LC_APPLY, LC_STORE } lc_opcode;

/* Has no padding, so that programs can be compared as bytes. */
typedef struct {
  uint8_t opcode;
  uint8_t dtype; /* of the operand, or of the result of LC_APPLY */
  uint8_t op, compute;
  uint16_t exact;
  uint16_t in[3];
} lc_instruction;

/* These keep a fused kernel's parameters within CUDA's 4 KiB. */
#define LC_MAX_FUSED_ARRAYS 20
#define LC_MAX_FUSED_CONSTANTS 224
#define LC_MAX_INSTRUCTIONS 768

/* How BLAS is told of a matrix that has one stride of 1. */
static inline bool lc_is_transposed(const lc_operand *matrix) { return matrix->stride[1] != 1; }
static inline int64_t lc_leading(const lc_operand *matrix) {
  return matrix->stride[lc_is_transposed(matrix)];
}

static inline int64_t lc_size(const lc_shape *shape) {
  int64_t size = 1;
  for (int d = 0; d < shape->ndim; d++) size *= shape->dim[d];
  return size;
}

#endif
