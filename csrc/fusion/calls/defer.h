/* Carrying out calls that have been resolved, now or later.

   Here and in ops/, a closed `out` receives a new array, and an open one is written. */
#ifndef LC_DEFER_H
#define LC_DEFER_H

#include "fusion/calls/construct.h"
#include "fusion/calls/write.h"

bool lc_perform(const lc_call *call, lc_array *out);
/* Makes `out`, which is not empty, with an index of at most LC_MAX_PIECES for each input. An array
   only spans what is read of its buffer. In place of a value, the index itself is read. */
bool lc_perform_at(const lc_call *call, const lc_index *indices, lc_array *out);
/* For a call whose inputs are all values. */
bool lc_perform_on_values(lc_device *host, const lc_call *call, lc_value *result);
bool lc_astype(lc_array *out, const lc_array *array, lc_dtype dtype);
/* A share if the array is contiguous and of that dtype already, else a copy. */
bool lc_contiguous(lc_array *out, const lc_array *array, lc_dtype dtype);

/* Makes `out`, of that shape, from the entries of `table` that `indices` pick. It is not empty. */
bool lc_perform_gather(lc_array *out, const lc_shape *shape, const lc_array *table,
                       const lc_array *indices);

/* Adds floats to the entries of a table of their dtype. The indices are of int32 or int64, and like
   the values, apart from the table. */
bool lc_perform_scatter(const lc_array *table, const lc_array *indices, const lc_array *values);
/* `out` has been declared, and is not empty. `state` is null, or a graph's pair to count from. */
bool lc_perform_draw(const lc_array *out, lc_draw draw, bool normal, const lc_array *state);

typedef struct {
  lc_fold fold;
  lc_traversal traversal;
  unsigned axes; /* the dimensions that it goes over, as bits */
} lc_folding;

/* The array is not empty. `out` is open and contiguous, and only if `is_new` may it be written
   later. */
bool lc_perform_fold(const lc_array *out, bool is_new, const lc_folding *folding,
                     const lc_array *array);
/* Whether a program can have a whole line along those axes at once. */
bool lc_fits_on_chip(const lc_array *array, unsigned axes);
/* Makes `out` of running sums along such lines. The array is dense, and not empty. */
bool lc_perform_scan(lc_array *out, lc_fold fold, int axis, const lc_array *array);
#define LC_MOST_DEFERRED_TERMS (1 << 24)
/* Makes `out`, which is new, by a product of those arrays. The command has their operands. */
bool lc_perform_product(const lc_array *out, lc_command *command, const lc_array *a,
                        const lc_array *b);
/* Folds all of an array that is not empty to a Lua value. Waits. */
bool lc_fold_to_value(lc_fold fold, const lc_array *array, lc_value *value);

#endif
