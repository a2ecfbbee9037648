/* Deferred work. Its result is an ordinary array whose buffer has an expression in place of its
   values, so it stays right wherever the script takes it. docs/fusion.md has the method. */
#ifndef LC_EXPRESSION_H
#define LC_EXPRESSION_H

#include "array/operand.h"
#include "fusion/index_cache.h"

#define LC_WINDOW 192
#define LC_MAX_WRITES 32 /* that join it together */
#define LC_MAX_PARTS 6   /* of a stack, which has the most inputs */
#define LC_REUSE_COUNTS 1024
#define LC_OWN_BREAKPOINTS 12 /* of one expression */

/* How a use depends on the deferred value that it reads. */
typedef enum {
  LC_IN_MEMORY,   /* so the value is stored first */
  LC_SAME_INDEX,  /* element for element */
  LC_OTHER_INDEX, /* at which the value is computed, unless it is to be stored */
  LC_BY_LINE      /* one value for each of the reader's lines, along the source's `line_axes` */
} lc_dependency;

typedef struct {
  lc_link link; /* in its buffer's uses */
  struct lc_expression *reader;
  lc_dependency dependency;
  lc_operand operand; /* with strides along the reader's shape, and the reader's breakpoints */
  lc_link bypass;     /* in those of the stack that it was made to read, if it reads past one */
  int64_t own_offset, own_stride[LC_MAX_DIMS]; /* that it had there */
} lc_use;

typedef struct lc_expression {
  lc_device *device;
  /* LC_APPLY, LC_GATHER, LC_DRAW, LC_SCAN, LC_FOLD, LC_SCATTER, LC_MULTIPLY, or LC_STORE for a
   * stack of its inputs. */
  lc_opcode opcode;
  lc_dtype dtype;
  int arity;
  int place; /* in the window, or -1 */
  int line;  /* the profiler's, that made it */
  lc_operation operation;
  lc_traversal traversal;
  unsigned axes;     /* the dimensions that a fold or scan goes over, as bits */
  lc_rows *rows;     /* if it, or what is computed within it, goes by row */
  lc_buffer *result; /* null for a write, which has a `target` */
  const lc_operand *target;
  lc_buffer *scratch;
  unsigned scan_axes; /* of the scans that may be computed within it, unless they are kept */
  unsigned line_axes; /* of a fold whose lines fit on the chip, if it has one value for each */
  int line_length;
  int sweep; /* how many folds along lines must end before it, one after another, in the window */
  uint64_t serial;
  uint64_t signature; /* a hash of what it does to which kinds of input */
  uint64_t plan_key;  /* a hash of its place in the plan that left it unstored */
  bool reads_arrays;
  bool streams;    /* it, or what is computed within it, reads an array of its own size */
  bool consumed;   /* something deferred reads it */
  bool kept;       /* it has memory, and is to be stored */
  bool expected;   /* it is to be stored if it has memory */
  bool transient;  /* made by a fused function, so it has no memory and is not required */
  bool scattered;  /* it, or what is computed within it, reads across its last dimension */
  bool gathers;    /* it, or what is computed within it, is a gather */
  bool spreads;    /* it, or what is computed within it, has a use by line */
  bool overwrites; /* it is a write, to all of an array that the script had already */
  bool is_normal;  /* a draw */
  bool is_planar;  /* a stack whose parts follow each other, and are not interleaved */
  bool forgotten;
  int pins;      /* lists that it is in, which keep the record after it is forgotten */
  int runs;      /* how often it has been computed */
  int recalls;   /* how often it has come back into the window */
  uint64_t pass; /* the last program that met it, and the value that it got there */
  int value;
  uint64_t visit, searched; /* the last search that met it, from below and from above */
  float price;              /* of computing one element, if that is done at other indices */
  double excess;            /* what those computations cost beyond loading it */
  int breakpoint_count;
  int updates; /* how many writes to parts of its array it stands for */
  int splits; /* of a stack: how many operations have gone part by part since the script made one */
  lc_link link; /* among the unstored, once it has left the window */
  lc_link bypasses;
  lc_shape shape; /* that it goes over: for a fold, its input's; for a product, its command's */
  lc_detail detail;
  lc_use in[LC_MAX_PARTS];
  lc_breakpoint breakpoints[LC_OWN_BREAKPOINTS];
} lc_expression;

/* A device's deferred work. */
typedef struct lc_pending {
  lc_expression *window[LC_WINDOW]; /* oldest first; while it is being run, some are null */
  int count;
  size_t held, largest;  /* bytes that the window keeps from the collector, and its largest array */
  int64_t most_elements; /* that one expression of the window goes over */
  int line_folds;        /* that could keep their lines on the chip */
  bool outgrown;         /* those that follow each other are more than one program can take */
  bool has_holes;        /* in the window */
  bool has_stacks;       /* in the window */
  bool has_saved;        /* a tape will want some large value again, which is not to be stored */
  bool has_recalled;     /* some of the window has been in it before */
  bool may_recall;       /* some unstored value may be transient */
  lc_link unstored;
  lc_link dead;    /* stored buffers that only deferred work still needs */
  bool holds_dead; /* some memory would be free if the window were run */
  int64_t waits;   /* the device's count, when the window last ran */
  uint64_t pass;
  struct {
    uint64_t plan_key;
    int times;
  } reuse_counts[LC_REUSE_COUNTS]; /* the unstored values that were wanted after all */
  uint64_t expectations;           /* how often such a count has come to change a plan */
  struct lc_plan_cache *plans;
  struct lc_plan_draft *draft; /* while a window is run whose plan is to be kept */
  lc_index_cache indices;
} lc_pending;

/* It has no inputs yet, and is in no list. */
lc_expression *lc_expression_new(lc_device *device, lc_opcode opcode, lc_dtype dtype,
                                 const lc_shape *shape);
/* Links the next input, whose operand has been set. `array` is null for a value. */
void lc_add_use(lc_expression *reader, const lc_array *array);
void lc_index_of(lc_index *index, const lc_use *use);
/* For an operand of the reader's, before it is linked. */
void lc_set_index(lc_expression *reader, lc_operand *operand, const lc_index *index);
void lc_go_by_rows(lc_expression *expression, lc_rows *rows);
/* Takes it out of everything. Its result then counts as stored. */
void lc_forget(lc_expression *expression);
void lc_unpin(lc_expression *expression);
bool lc_still_needs(lc_buffer *buffer);

/* Whether it is all of a stored array, as that is, or a stack of stored arrays. */
bool lc_is_plain_copy(const lc_expression *value);

/* It is no longer required, since something reads it. */
void lc_consume(lc_expression *expression);
/* Sees to it that the value has memory, and will be stored. */
bool lc_keep(lc_expression *expression);
/* Whether `shape` is that of `whole` once those axes are folded, and either kept or not. */
bool lc_counts_lines(const lc_shape *shape, const lc_shape *whole, unsigned axes);
/* The dimension of `whole` that stands for dimension d of such a shape. */
static inline int lc_dim_in_whole(int d, const lc_shape *shape, const lc_shape *whole,
                                  unsigned axes) {
  if (shape->ndim == whole->ndim) return d;
  for (; d > 0; d--) axes |= axes + 1;
  return __builtin_ctz(~axes);
}

static inline lc_expression *lc_source_of(const lc_use *use) {
  return use->operand.buffer ? use->operand.buffer->expression : NULL;
}

static inline bool lc_reads_window(const lc_expression *expression) {
  for (int k = 0; k < expression->arity; k++) {
    const lc_expression *source = lc_source_of(&expression->in[k]);
    if (source && source->place >= 0) return true;
  }
  return false;
}

/* The caches have an array that is much smaller than its reader. */
static inline bool lc_is_read_from_memory(const lc_use *use) {
  return (int64_t)use->operand.buffer->bytes >
         lc_size(&use->reader->shape) / 2 * lc_width(use->operand.dtype);
}

/* Whether the use's value can be computed inside its reader. */
static inline bool lc_is_inlined(const lc_use *use) {
  const lc_expression *source = lc_source_of(use);
  return source && use->dependency == LC_SAME_INDEX && source->opcode != LC_FOLD;
}

static inline bool lc_is_reduction(const lc_expression *expression) {
  return expression->opcode == LC_FOLD || expression->opcode == LC_MULTIPLY;
}

/* Any other may have to be stored for its reader's sake, when there is no asking for memory. */
static inline bool lc_may_be_transient(const lc_expression *expression) {
  return !lc_is_reduction(expression) && expression->opcode != LC_DRAW &&
         expression->opcode != LC_SCAN;
}

static inline bool lc_is_required(const lc_expression *expression) {
  return expression->kept || !(expression->consumed || expression->transient);
}

/* Whether a value could be computed at any index that the use's reader is. */
static inline bool lc_can_expand(const lc_use *use, const lc_expression *source) {
  return source->opcode == LC_APPLY && !source->rows &&
         (use->dependency == LC_SAME_INDEX || use->dependency == LC_OTHER_INDEX);
}

static inline uint64_t lc_mix(uint64_t hash, uint64_t word) {
  hash = (hash ^ word) * 0x9e3779b97f4a7c15;
  return hash ^ hash >> 29;
}

#endif
