/* The userdata for a database, which is closed by <close> or else by the collector. */
#ifndef LC_BINDING_DATABASE_H
#define LC_BINDING_DATABASE_H

#include "binding/io/files.h"
#include "io/duckdb.h"

/* The first argument. */
lc_database *lc_check_database(lua_State *L);
/* The column that the second names, in its latest rows. `chunks` has room for LC_MOST_CHUNKS. */
lc_arrow_column lc_fetched_column(lc_frame *frame, const lc_arrow_array **chunks);
/* Gives the column's values, and then its offsets and which values are missing, or false for each.
 */
int lc_push_arrow_column(lc_frame *frame, const lc_arrow_column *column);

/* A text of a column, or null if it is missing. */
static inline const char *lc_text_in(const lc_arrow_column *column, const lc_arrow_array *chunk,
                                     int64_t row, size_t *length) {
  int64_t place = row + chunk->offset,
          start = lc_arrow_start(chunk, *column->schema->format, place);
  *length = (size_t)(lc_arrow_start(chunk, *column->schema->format, place + 1) - start);
  if (lc_arrow_is_null(chunk, place)) return NULL;
  return *length ? (const char *)chunk->buffers[2] + start : "";
}

#endif
