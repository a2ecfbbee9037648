/* The primitives: the operations on arrays that are written in C. All others are composed of them,
   in Lua. primitives.c has the table, and lc_call_primitive is the one point that calls pass. */
#ifndef LC_PRIMITIVES_H
#define LC_PRIMITIVES_H

#include "array/call.h"

/* What a primitive's `out` is. */
typedef enum {
  LC_COMPUTATION, /* closed, to receive a new array; or the script's `out`, to be written */
  LC_ELEMENTWISE, /* the same, but with no array among the arguments the result is a Lua value */
  LC_REDUCTION,   /* the same, but with no axis and no options the result is a Lua value */
  LC_VIEW,        /* a share of the first argument, whose description is to be changed */
  LC_WRITE        /* the first argument itself */
} lc_primitive_kind;

/* An argument that has been checked against the signature. */
typedef struct {
  bool given, is_true;   /* not nil; nor false */
  uint8_t class;         /* of Lua value, for the binding */
  const lc_array *array; /* also for a list that the signature makes into one */
  lc_value value;
  const void *object; /* for the binding: what holds the array */
  union {
    int64_t integer; /* or the place of a 'word', from 0 */
    lc_dtype dtype;
    lc_shape list;
    lc_device *device;
    struct {
      lc_array *items;
      int64_t count;
    } arrays;
  };
} lc_argument;

static inline int64_t lc_integer_or(const lc_argument *argument, int64_t absent) {
  return argument->given ? argument->integer : absent;
}

static inline lc_input lc_input_of(const lc_argument *argument) {
  return (lc_input){argument->array, argument->value};
}

/* The parameters and then the options count from 1. The `integer` of arg[0] is the variant. */
typedef bool lc_implementation(lc_array *out, const lc_argument *arg);
/* Whether the implementation takes these arguments. If not, the fallback in Lua does. Lists have
   not been made into arrays yet. */
typedef bool lc_predicate(const lc_argument *arg);

typedef struct { // NOLINT(clang-analyzer-optin.performance.Padding): rows list these in order
  lc_primitive_kind kind;
  const char *signature; /* in the notation of binding/args/signature.h */
  lc_implementation *run;
  int variant;
  lc_predicate *applies; /* null if it always does */
} lc_primitive;

/* It ends with a row that has no signature. */
extern const lc_primitive lc_primitives[];

// clang-format off
/* concat.c */
lc_implementation lc_primitive_concat;
/* copy.c */
lc_implementation lc_primitive_alloc_like, lc_primitive_astype, lc_primitive_copy, lc_primitive_to, lc_primitive_set,
    lc_primitive_set_entry;
lc_predicate lc_keeps_parts;
/* correlate.c */
lc_implementation lc_primitive_correlate;
/* elementwise.c */
lc_implementation lc_primitive_elementwise, lc_primitive_complex;
lc_predicate lc_has_both_bounds;
/* indexing.c */
lc_implementation lc_primitive_take, lc_primitive_put;
lc_predicate lc_takes_items, lc_puts_natively;
/* jagged/row_ops.c */
lc_implementation lc_primitive_values, lc_primitive_offsets, lc_primitive_lengths,
    lc_primitive_row_ids, lc_primitive_with_rows, lc_primitive_with_offsets, lc_primitive_unflatten;
/* linalg_fft.c */
lc_implementation lc_primitive_decompose, lc_primitive_fourier;
/* masks.c */
lc_implementation lc_primitive_nonzero, lc_primitive_compact;
lc_predicate lc_gives_flat_positions;
/* matmul.c */
lc_implementation lc_primitive_matmul, lc_primitive_affine;
lc_predicate lc_suits_blas, lc_suits_affine;
/* nn/ */
lc_implementation lc_primitive_adam, lc_primitive_attention, lc_primitive_convolution;
lc_predicate lc_has_attention, lc_has_convolution;
/* reduce.c */
lc_implementation lc_primitive_reduce;
lc_predicate lc_has_plain_axes, lc_is_plain_reduction;
/* roll_border.c */
lc_implementation lc_primitive_roll, lc_primitive_border;
lc_predicate lc_rolls_one_axis;
/* scan_sort.c */
lc_implementation lc_primitive_scan, lc_primitive_softmax_rows, lc_primitive_sort,
    lc_primitive_find_best, lc_primitive_search;
lc_predicate lc_is_plain_scan;
/* views.c */
lc_implementation lc_primitive_select, lc_primitive_slice, lc_primitive_reshape,
    lc_primitive_transpose, lc_primitive_matrix_transpose, lc_primitive_broadcast_to,
    lc_primitive_windows, lc_primitive_diagonal, lc_primitive_span, lc_primitive_restride,
    lc_primitive_reinterpret, lc_primitive_part;
// clang-format on

#endif
