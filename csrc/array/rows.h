/* The row lengths of a jagged array, shared with all that is computed from it. They never
   change. */
#ifndef LC_ROWS_H
#define LC_ROWS_H

#include "device/memory/buffer.h"

typedef struct lc_rows {
  size_t references;
  size_t deferred; /* how many of those are deferred work's */
  uint64_t id;     /* the same for rows whose offsets were computed from these */
  int64_t longest; /* of the rows, or 0 until that has been measured */
  lc_row_index index;
  lc_buffer *offsets, *words;
  lc_buffer *ranked; /* unless it is known that no row is empty */
} lc_rows;

/* Both take null too. */
lc_rows *lc_rows_retain(lc_rows *rows);
void lc_rows_drop(lc_rows *rows);

#endif
