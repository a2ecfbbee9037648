/* The one form of all elementwise work, gathers and folds: typed straight-line code, which runs for
   each element of a command's shape. */
#ifndef LC_PROGRAM_H
#define LC_PROGRAM_H

#include "shared/arith.h"
#include "shared/breakpoint.h"
#include "shared/fault.h"
#include "shared/fold.h"
#include "shared/random.h"

/* These keep a program within the 4 KiB of a kernel's parameters. */
#define LC_MAX_STEPS 160
#define LC_MAX_CONSTANTS 80
#define LC_MAX_FOLDS 8
#define LC_MAX_DETAILS 24
#define LC_MAX_OPERANDS 32
#define LC_MAX_BREAKPOINTS 16
/* For operands, which take an address and a stride for each dimension; for breakpoints; and for
   details beyond as many as there may be folds. */
#define LC_MAX_OPERAND_WORDS 120
#define LC_MAX_SLOTS 48
#define LC_MAX_SWEEPS 5

#define LC_MAX_ARITY 3

/* `in` begins with the step's inputs. in[1] may then name an operand, and in[2] a detail. */
typedef enum {
  LC_LOAD,           /* from the operand */
  LC_LOAD_BY_ROW,    /* the same, with one element for each row of the command's index */
  LC_LOAD_PIECEWISE, /* the same, from an operand that has breakpoints */
  LC_DRAW,    /* random numbers for the operand's indices, which run on from a multiple of 4; normal
                 ones if `compute` is set. The next operand may have a pair to add to the seed and the
                 draw */
  LC_INDEX,   /* the operand's index itself, as an int64; or as a bool, whether that is not 0 */
  LC_GATHER,  /* the entry of the operand that the input picks, or 0 if there is none */
  LC_APPLY,   /* `op`, on inputs that are cast to `compute` */
  LC_COMPARE, /* the same, consulting lc_residue on a tie */
  LC_SCAN,   /* the running sum along each line, which fits on the chip; `op` is its kind of fold */
  LC_FOLD,   /* of the input along each line, into the operand; the next operand is scratch */
  LC_SPREAD, /* a line's value, for each of its elements */
  LC_STORE,  /* casts the input into the operand, unless that has no memory */
  LC_SCATTER, /* adds the input, of floats, to the entry of the operand that the next operand picks;
                 that one's dtype is from[1]. A program with one has no fold */
  LC_MULTIPLY /* no step: an expression that is a matrix product, and a command of its own */
} lc_opcode;

#define LC_OPERAND_AT 1
#define LC_DETAIL_AT 2
#define LC_TOTAL_AT 1 /* a scan has a slot of a line's for its sum so far */
/* A power whose exponent is a constant, of whole or half steps up to this, has twice that as its
 * detail. */
#define LC_MOST_KNOWN_POWER 8

/* An input is a slot, or from here on a constant. */
#define LC_FIRST_CONSTANT LC_MAX_STEPS

/* In `sweeps`: the step runs once for each line, and so after that sweep. */
#define LC_PER_LINE 0x80

/* Has no padding, so that programs can be compared as bytes. */
typedef struct {
  uint8_t opcode, op, compute;
  uint8_t dtype; /* of its value, or of the operand that it stores to */
  /* A GPU's slot holds four bytes for each element, so 8-byte values take the next one too. */
  uint8_t slot;
  /* For an executor that cannot keep a whole line: bit i is set if pass i along it needs the step.
     The values of lines have slots to themselves, which last from one pass to the next. */
  uint8_t sweeps;
  uint8_t in[LC_MAX_ARITY], from[LC_MAX_ARITY]; /* and the inputs' dtypes */
} lc_step;

typedef union {
  lc_fold fold;
  lc_draw draw;
  struct {
    lc_index_check check;
    int64_t pitch; /* from one entry to the next, in elements */
  } gather;
} lc_detail;

typedef enum {
  LC_EACH_ELEMENT, /* there is no fold or scan */
  LC_ALONG_LINES,  /* they go over the dimensions from `first` up to `end` */
  LC_ALONG_ROWS /* one fold goes over the first dimension by the index's rows, but no empty ones */
} lc_traversal;

typedef struct {
  lc_traversal traversal;
  int first, end;
  int length, constant_count, detail_count, breakpoint_count, slots;
  int sweeps; /* more than 1 only if the lines fit the back end's limit */
  const lc_step *steps;
  const lc_scalar *constants; /* each repeated to fill its 8 bytes */
  const lc_detail *details;
  lc_breakpoint *breakpoints;
} lc_program;

/* Operands are cast to `compute` first. */
typedef struct {
  lc_op op;
  lc_dtype compute;
  bool exact; /* a comparison that has to consult lc_residue */
} lc_operation;

typedef struct {
  const char *name;
  int arity;
  lc_domain domain;
  lc_op_form form;
  lc_cost cost;
  unsigned integers;
} lc_op_info;

static inline const lc_op_info *lc_op_describe(lc_op op) {
#define LC_OP_INFO(id, name, arity, domain, form, cost, own_kernels, integers, ...) \
  {name, arity, domain, form, cost, integers},
  static const lc_op_info table[] = { LC_OPS(LC_OP_INFO) };
  return &table[op];
}

/* It has an operand, and no input. */
static inline bool lc_is_load(const lc_step *step) { return step->opcode <= LC_INDEX; }

/* It has no value, and so no slot. */
static inline bool lc_is_write(const lc_step *step) {
  return step->opcode == LC_STORE || step->opcode == LC_SCATTER;
}

static inline bool lc_is_operation(const lc_step *step) {
  return step->opcode == LC_APPLY || step->opcode == LC_COMPARE;
}

static inline bool lc_is_of_lines(const lc_step *step) {
  return step->opcode == LC_FOLD || step->sweeps & LC_PER_LINE;
}

static inline int lc_slots_for(const lc_step *step) {
  return lc_width((lc_dtype)step->dtype) == 8 ? 2 : 1;
}

static inline int lc_input_count(const lc_step *step) {
  return lc_is_operation(step) ? lc_op_describe((lc_op)step->op)->arity : !lc_is_load(step);
}

#endif
