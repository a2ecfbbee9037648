/* A snapshot is a read-only view that keeps its values. It shares its buffer until that is about to
   be written, and then moves to a copy, in which each element has the same offset. */
#ifndef LC_SNAPSHOT_H
#define LC_SNAPSHOT_H

#include "array/array.h"

typedef struct lc_snapshot {
  lc_array array;
  struct lc_snapshot *next, **link; /* `link` points to it, or is null once it has left the list */
  bool is_recorded;                 /* it was made while recording a graph */
} lc_snapshot;

/* Its array is a view already. It has to leave before that is closed. */
void lc_snapshot_join(lc_snapshot *snapshot);
void lc_snapshot_leave(lc_snapshot *snapshot);

bool lc_move_snapshots(lc_buffer *buffer);
/* Comes before every write. */
static inline bool lc_protect_snapshots(lc_buffer *buffer) {
  return !buffer->snapshots || lc_move_snapshots(buffer);
}

#endif
