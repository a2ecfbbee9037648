/* Tables of row pointers, for kernels that take `T **`. */
#ifndef LC_POINTERS_H
#define LC_POINTERS_H

#include "array/array.h"

typedef struct {
  lc_array table;    /* one uint64 address for each row */
  lc_array *targets; /* a jagged array or a matrix, or else one array for each row */
  int64_t target_count;
  bool separate;
  lc_dtype dtype;
  bool readonly;
} lc_pointers;

/* As with arrays, the caller closes the table whether this succeeds or not. */
bool lc_pointers_new(lc_pointers *pointers, lc_device *device, lc_space space,
                     const lc_array *targets, int64_t count, bool separate);
void lc_pointers_close(lc_pointers *pointers);
bool lc_pointers_check_targets(const lc_pointers *pointers);
/* The rows as a jagged array, read by a kernel through the table. */
bool lc_pointers_follow(lc_array *out, const lc_pointers *pointers);

#endif
