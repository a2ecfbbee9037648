/* A database in memory, which reads or writes one file of a table. DuckDB is opened on first use.
 */
#ifndef LC_DUCKDB_H
#define LC_DUCKDB_H

#include "base/dynamic_library.h"
#include "io/arrow.h"

#define LC_MOST_CHUNKS 256

extern const lc_library lc_duckdb_library;

typedef struct lc_database lc_database;

/* A query's columns, and the rows that were fetched last. */
typedef struct {
  lc_arrow_schema schema;
  lc_arrow_array chunks[LC_MOST_CHUNKS];
  int count;
  int shares; /* that work on them is worth */
  int64_t rows;
} lc_batch_of_rows;

/* With one thread, all its work is done within these calls. */
lc_database *lc_open_database(lc_error *error, int threads);
/* Takes null too. */
void lc_close_database(lc_database *database);
const lc_batch_of_rows *lc_rows_in(const lc_database *database);

/* Starts one statement, and ends the one before. */
bool lc_query(lc_error *error, lc_database *database, const char *sql);
/* A few MiB of its rows, or at its end none. */
bool lc_fetch_rows(lc_error *error, lc_database *database);
/* Runs a statement that reads the stream as the table `given`, with all its columns. */
bool lc_query_stream(lc_error *error, lc_database *database, const char *sql,
                     lc_arrow_stream *stream);

#endif
