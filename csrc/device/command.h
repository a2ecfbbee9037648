/* The device work that is asked of a back end, as plain data. All of it has been checked, and
   no written operand overlaps one that is read unless they match element for element. */
#ifndef LC_COMMAND_H
#define LC_COMMAND_H

#include <stdalign.h>
#include <stddef.h>
#include <string.h>

#include "device/decomposition.h"
#include "device/program.h"
#include "device/routine.h"
#include "shared/range.h"
#include "shared/row_index.h"
#include "shared/sort_key.h"

typedef struct {
  int ndim;
  int64_t dim[LC_MAX_DIMS];
} lc_shape;

typedef enum {
  LC_BY_STRIDE,
  LC_BY_ROW, /* one element for each row of the command's index, stride[0] apart */
  LC_IMMEDIATE,
  LC_OWN_INDEX, /* it has no memory: each element is its own distance from address 0 */
  LC_IN_BYTES   /* `offset` into the command's bytes */
} lc_access;

typedef struct {
  struct lc_buffer *buffer; /* not for back ends; enqueuing turns it and `offset` into `data` */
  int64_t offset;
  char *data;
  lc_scalar value;
  lc_dtype dtype;
  lc_access access;
  bool written;
  uint16_t breakpoints;        /* which of the program's it has, as bits */
  int64_t stride[LC_MAX_DIMS]; /* in elements, along the command's shape */
} lc_operand;

static inline const char *lc_c_name(lc_dtype dtype) { return lc_dtype_describe(dtype).c_name; }

typedef struct {
  unsigned grid[3], block[3];
  size_t shared;
  bool cooperative;
} lc_launch_size;

/* X(enumerator, name), each with its operands. They are contiguous unless said otherwise. The back
   ends run these with lc_cpu_NAME and lc_gpu_NAME. */
// clang-format off
#define LC_KERNEL_COMMANDS(X) \
  X(LC_RANGE, range)               /* out */ \
  X(LC_SCAN_ROWS, scan_rows)       /* out, in */ \
  X(LC_SOFTMAX_ROWS, softmax_rows) /* out, in: float32 or float64, in jagged rows */ \
  X(LC_SORT_ROWS, sort_rows)       /* out, in */ \
  X(LC_SEARCH, search)             /* out from 1, sorted of dim[1] and strided, values of dim[0] */ \
  X(LC_TAKE, pick)                 /* out, table, indices: see `pick` */ \
  X(LC_PUT, pick)                  /* table, values, indices */ \
  X(LC_INDEX_MASK, index_mask)     /* dim[0] / 64 + 1 row words, and a mask whose trues end rows */ \
  X(LC_COMPACT, compact)           /* out, such words, values of dim[0] or else positions from 1 */ \
  X(LC_COUNT_BEFORE, count_before) /* out, such words, dim[0] positions: the trues before each */ \
  X(LC_CORRELATE, correlate)       /* out, in, taps, and perhaps a mask: see lc_correlation */ \
  X(LC_PLAN_ROWS, plan_rows)       /* the index's words, and its `ranked` if it has that */ \
  X(LC_FOLLOW_POINTERS, follow_pointers) /* out, table: the index's rows, of dim[0] to an item */
// clang-format on

typedef enum {
  LC_TRANSFER = 1, /* to, from: dim[0] bytes; either may be staging memory */
  LC_FENCE,        /* marks `fence`, for a later wait */
  LC_SIGNAL,       /* calls `raise` once, on any thread, even if the device fails; or else fails */
  LC_PROGRAM,      /* those that its steps name; all strided */
  LC_MATMUL,       /* out, a, b: shape is m, n, k, batch; strides are by row, column, matrix.
                      Halves may go into float32 */
  LC_LINEAR,       /* the same with no batch, and then a row that is added before rounding */
  LC_CONVOLVE,   /* an lc_convolution's, of stride[0] elements, aligned to 16: by the plan `code` */
  LC_ATTEND,     /* the same for an lc_attention: shape is all the queries, heads, width */
  LC_ADAM,       /* the factors, of dim[0] columns; then LC_ADAM_OPERANDS for each array */
  LC_DECOMPOSE,  /* an lc_problem's, stride[0] apart: shape is batch, rows, columns */
  LC_TRANSFORM,  /* out of dim[0], in of dim[1], aligned to 16: by the plan `code` */
  LC_LAUNCH,     /* the kernel's parameters, then what its pointer tables point into */
  LC_LOOP,       /* the fault, then arrays; the shape counts the calls: see shared/parallel_for.h */
  LC_COLLECTIVE, /* out, in: each rank's share has dim[0] elements, in the group `code` */
  LC_POST,       /* each is stride[0] bytes for rank value.i, or if written, from it */
  LC_REPLAY,     /* the captured graph `code` */
  LC_KERNEL_COMMANDS(LC_ENUMERATOR)
} lc_command_kind;

/* An LC_MATMUL with few results and long sums, for which a GPU has kernels of its own. */
static inline bool lc_is_deep_product(int64_t rows, int64_t columns, int64_t depth,
                                      lc_dtype dtype) {
  return rows <= 32 && columns <= 32 && depth >= 1 << 14 && dtype == LC_FLOAT32;
}

/* The operands of one array in a step of Adam, which are contiguous. The first has their size as
   stride[0], and as value.i its column of the factors. Only halves have a master copy. */
enum { LC_PARAMETER, LC_GRADIENT, LC_FIRST_MOMENT, LC_SECOND_MOMENT, LC_MASTER, LC_ADAM_OPERANDS };
/* The rows of those factors, which are of the state's dtype. */
enum { LC_KEPT_SHARE, LC_STEP_SIZE, LC_ROOT_CORRECTION };

/* The result at i is the sum over j of taps[j] * in[i + start + j], where that lies inside.
   Values are float32, float64 or int64. Results that a mask does not mark may be left as 0. */
typedef struct {
  int64_t in[3], taps[3], start[3];
} lc_correlation;

/* X(enumerator, name). Values are combined in their own dtype, which is one that C has. */
#define LC_COLLECTIVES(X) \
  X(LC_ALL_REDUCE, "all_reduce") \
  X(LC_BROADCAST, "broadcast") \
  X(LC_ALL_GATHER, "all_gather") \
  X(LC_REDUCE_SCATTER, "reduce_scatter")
#define LC_COMBINATIONS(X) \
  X(LC_BY_SUM, "sum") \
  X(LC_BY_PRODUCT, "prod") \
  X(LC_BY_MAXIMUM, "max") \
  X(LC_BY_MINIMUM, "min")
typedef struct {
  enum lc_collective_kind { LC_COLLECTIVES(LC_ENUMERATOR) } kind;
  enum lc_combination { LC_COMBINATIONS(LC_ENUMERATOR) } combination;
  int root;
} lc_collective;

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
  void *code; /* from the back end's load, plan or capture */
  lc_counted *code_owner;
  const void *bytes; /* a multiple of 8 of them */
  size_t byte_count;
  bool recorded;      /* it will run as part of a graph */
  bool urgent;        /* it must not wait in a batch */
  bool of_lua_values; /* it rounds as Lua's `math` does */
  bool awaited;       /* the host will wait for it at once */
  union {
    int fence;
    struct {
      void (*raise)(void *);
      void *argument;
    } signal;
    lc_collective collective;
    lc_program program;
    lc_range range;
    lc_fold fold;
    lc_decomposition decomposition;
    lc_correlation correlation;
    struct {
      bool descending, indices;
      int64_t limit; /* if not 0, only so many indices of each row, and the rows are dense */
    } sort;
    struct {
      float scale;
      int64_t queries, keys, pitch; /* for each of the batch; and of LC_PLACES' rows */
    } attention;
    struct {
      double betas[2], eps;
    } adam;
    bool after_equals;
    int64_t kept; /* by compacting */
    /* Shape is that of one entry of the table, and the table's strides go along it. Entries are
       `pitch` elements apart. */
    struct {
      int64_t count, pitch;
      lc_merge merge;
      bool repeats; /* a put has one value for all */
      lc_index_check check;
      bool clears; /* a take writes 0 for an index that is out of range */
    } pick;
    struct {
      lc_launch_size size;
      int parameters;
    } launch;
    /* Its bytes are the words and, if it has no `code`, the constants and steps. */
    struct {
      int words, constants, slots;
      bool single;
    } loop;
  } as;
} lc_command;

/* Whether it counts among the launches. */
static inline bool lc_is_pass(const lc_command *command) {
  return command->kind != LC_TRANSFER && command->kind != LC_FENCE && command->kind != LC_SIGNAL;
}

/* Takes null too. */
static inline void lc_counted_drop(lc_counted *counted) {
  if (counted && --counted->references == 0) counted->destroy(counted);
}

/* A command points to its parts. A copy that is to last keeps them in this many bytes of `room`. */
static inline size_t lc_parts_bytes(const lc_command *command) {
  const lc_program *program = &command->as.program;
  size_t bytes = (size_t)command->count * sizeof(lc_operand);
  if (command->kind != LC_PROGRAM) return bytes + command->byte_count;
  return bytes + (size_t)program->constant_count * sizeof(lc_scalar) +
         (size_t)program->detail_count * sizeof(lc_detail) +
         (size_t)program->breakpoint_count * sizeof(lc_breakpoint) +
         (size_t)program->length * sizeof(lc_step);
}

static inline void *lc_append(char **end, const void *items, int count, size_t size) {
  char *start = *end;
  if (count > 0) memcpy(start, items, (size_t)count * size);
  *end += (size_t)count * size;
  return start;
}

static inline lc_command lc_copy_command(const lc_command *command, void *room) {
  lc_command copy = *command;
  lc_program *program = &copy.as.program;
  char *end = (char *)room;
  copy.operands = (lc_operand *)lc_append(&end, copy.operands, copy.count, sizeof(lc_operand));
  if (copy.byte_count > 0) copy.bytes = lc_append(&end, copy.bytes, 1, copy.byte_count);
  if (copy.kind != LC_PROGRAM) return copy;
  program->constants =
      (lc_scalar *)lc_append(&end, program->constants, program->constant_count, sizeof(lc_scalar));
  program->details =
      (lc_detail *)lc_append(&end, program->details, program->detail_count, sizeof(lc_detail));
  program->breakpoints = (lc_breakpoint *)lc_append(
      &end, program->breakpoints, program->breakpoint_count, sizeof(lc_breakpoint));
  program->steps = (lc_step *)lc_append(&end, program->steps, program->length, sizeof(lc_step));
  return copy;
}

/* How BLAS is told of a matrix that has one stride of 1. */
static inline bool lc_is_transposed(const lc_operand *matrix) { return matrix->stride[1] != 1; }
static inline int64_t lc_leading(const lc_operand *matrix) {
  return matrix->stride[lc_is_transposed(matrix)];
}

/* The number 1, as BLAS scales by it in products of that dtype. */
static inline const void *lc_one(lc_dtype dtype) {
  alignas(16) static const lc_complex64 single = {1, 0};
  alignas(16) static const lc_complex128 wide = {1, 0};
  return lc_native_dtype(dtype) == LC_FLOAT64 ? (const void *)&wide : &single;
}

static inline lc_problem lc_problem_at(const lc_command *command, int64_t place) {
  const lc_operand *operands = command->operands;
  void *data[5] = {0};
  int64_t sizes[5] = {0}, rows = command->shape.dim[1];
  for (int i = 0; i < command->count; i++) {
    sizes[i] = operands[i].stride[0];
    data[i] = operands[i].data + place * sizes[i] * lc_width(operands[i].dtype);
  }
  lc_problem problem = {operands[1].dtype,
                        (int)rows,
                        (int)command->shape.dim[2],
                        (int)sizes[2],
                        (int)(sizes[3] / rows),
                        (int *)data[0],
                        data[1],
                        data[2],
                        data[3],
                        data[4]};
  return problem;
}

static inline int64_t lc_size(const lc_shape *shape) {
  int64_t size = 1;
  for (int d = 0; d < shape->ndim; d++) size *= shape->dim[d];
  return size;
}

/* A shape as three dimensions: those before `first`, those up to `end`, and the rest. */
static inline lc_shape lc_split(const lc_shape *shape, int first, int end) {
  lc_shape three = {3, {1, 1, 1}};
  for (int d = 0; d < shape->ndim; d++) three.dim[d < first ? 0 : d < end ? 1 : 2] *= shape->dim[d];
  return three;
}

#endif
