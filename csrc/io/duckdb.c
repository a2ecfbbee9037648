#include "io/duckdb.h"

#include <stdio.h>
#include <string.h>

#include "io/shares.h"

#define VALUES_FOR_A_THREAD (1 << 19) /* in a batch; more would leave the cache */
#define CHUNKS_IN_A_SHARE 4

/* From duckdb.h, which need not be installed. Its handles are pointers, and 0 is success. */
typedef struct {
  uint64_t deprecated[5];
  void *internal;
} result;

// clang-format off
#define FUNCTIONS(X) \
  X(duckdb_create_config, int, (void **)) \
  X(duckdb_set_config, int, (void *, const char *, const char *)) \
  X(duckdb_destroy_config, void, (void **)) \
  X(duckdb_open_ext, int, (const char *, void **, void *, char **)) \
  X(duckdb_close, void, (void **)) \
  X(duckdb_connect, int, (void *, void **)) \
  X(duckdb_disconnect, void, (void **)) \
  X(duckdb_free, void, (void *)) \
  X(duckdb_prepare, int, (void *, const char *, void **)) \
  X(duckdb_prepare_error, const char *, (void *)) \
  X(duckdb_destroy_prepare, void, (void **)) \
  X(duckdb_execute_prepared_streaming, int, (void *, result *)) \
  X(duckdb_result_error, const char *, (result *)) \
  X(duckdb_destroy_result, void, (result *)) \
  X(duckdb_column_count, uint64_t, (result *)) \
  X(duckdb_column_name, const char *, (result *, uint64_t)) \
  X(duckdb_column_logical_type, void *, (result *, uint64_t)) \
  X(duckdb_destroy_logical_type, void, (void **)) \
  X(duckdb_result_get_arrow_options, void *, (result *)) \
  X(duckdb_destroy_arrow_options, void, (void **)) \
  X(duckdb_to_arrow_schema, void *, (void *, void **, const char **, uint64_t, lc_arrow_schema *)) \
  X(duckdb_fetch_chunk, void *, (result)) \
  X(duckdb_data_chunk_to_arrow, void *, (void *, void *, lc_arrow_array *)) \
  X(duckdb_destroy_data_chunk, void, (void **)) \
  X(duckdb_error_data_message, const char *, (void *)) \
  X(duckdb_destroy_error_data, void, (void **)) \
  X(duckdb_arrow_scan, int, (void *, const char *, lc_arrow_stream *))
// clang-format on

struct lc_database {
  FUNCTIONS(LC_DECLARE_TYPED_FUNCTION)
  void *database, *connection, *statement, *options;
  result result;
  bool has_ended;
  int threads;
  int64_t values_in_a_chunk; /* the most so far */
  lc_batch_of_rows batch;
  /* For each of its chunks: DuckDB's own, and then why that could not be converted. */
  void *fetched[LC_MOST_CHUNKS], *failures[LC_MOST_CHUNKS];
};

const lc_library lc_duckdb_library = {
    "DuckDB",
    "libduckdb 1.5 or later from duckdb.org or conda-forge, with its folder in LD_LIBRARY_PATH",
    {"libduckdb.so"},
    LC_TYPED_FUNCTION_NAMES(FUNCTIONS)};

static bool fail(lc_error *error, const char *message) {
  return lc_fail(error, "%s", message ? message : "DuckDB failed");
}

/* Takes the error, if there is one. */
static bool check(lc_error *error, const lc_database *self, void *failure) {
  if (!failure) return true;
  fail(error, self->duckdb_error_data_message(failure));
  self->duckdb_destroy_error_data(&failure);
  return false;
}

static bool connect_to_new(lc_error *error, lc_database *self, int threads) {
  char count[16], *message = NULL;
  self->threads = threads;
  snprintf(count, sizeof count, "%d", threads);
  const char *const settings[][2] = {{"autoinstall_known_extensions", "false"},
                                     {"autoload_known_extensions", "false"},
                                     {"threads", count}};
  void *config = NULL;
  bool ok = !self->duckdb_create_config(&config);
  for (size_t i = 0; ok && i < sizeof settings / sizeof *settings; i++)
    ok = !self->duckdb_set_config(config, settings[i][0], settings[i][1]);
  ok = (ok && !self->duckdb_open_ext(NULL, &self->database, config, &message) &&
        !self->duckdb_connect(self->database, &self->connection)) ||
       fail(error, message);
  self->duckdb_free(message);
  self->duckdb_destroy_config(&config);
  return ok;
}

lc_database *lc_open_database(lc_error *error, int threads) {
  lc_database *self = lc_new(error, 1, sizeof *self);
  if (self && !lc_open_library(error, &lc_duckdb_library, self)) free(self);
  else if (self && !connect_to_new(error, self, threads)) lc_close_database(self);
  else return self;
  return NULL;
}

static void drop_rows(lc_batch_of_rows *batch) {
  for (; batch->count > 0; batch->count--) LC_RELEASE_ARROW(&batch->chunks[batch->count - 1]);
  batch->rows = 0;
}

static void end_query(lc_database *self) {
  drop_rows(&self->batch);
  LC_RELEASE_ARROW(&self->batch.schema);
  self->batch.schema = (lc_arrow_schema){0};
  self->duckdb_destroy_arrow_options(&self->options);
  self->duckdb_destroy_result(&self->result);
  self->duckdb_destroy_prepare(&self->statement);
  self->has_ended = true;
  self->values_in_a_chunk = 0;
}

void lc_close_database(lc_database *self) {
  if (!self) return;
  end_query(self);
  self->duckdb_disconnect(&self->connection);
  self->duckdb_close(&self->database);
  free(self);
}

const lc_batch_of_rows *lc_rows_in(const lc_database *self) { return &self->batch; }

static bool describe_result(lc_error *error, lc_database *self) {
  uint64_t count = self->duckdb_column_count(&self->result);
  void **types = lc_new(error, 2 * count + 1, sizeof *types);
  if (!types) return false;
  const char **names = (const char **)types + count;
  for (uint64_t i = 0; i < count; i++) {
    types[i] = self->duckdb_column_logical_type(&self->result, i);
    names[i] = self->duckdb_column_name(&self->result, i);
  }
  self->options = self->duckdb_result_get_arrow_options(&self->result);
  bool ok =
      check(error, self,
            self->duckdb_to_arrow_schema(self->options, types, names, count, &self->batch.schema));
  for (uint64_t i = 0; i < count; i++) self->duckdb_destroy_logical_type(&types[i]);
  free(types);
  return ok;
}

bool lc_query(lc_error *error, lc_database *self, const char *sql) {
  end_query(self);
  if (self->duckdb_prepare(self->connection, sql, &self->statement))
    return fail(error, self->duckdb_prepare_error(self->statement));
  if (self->duckdb_execute_prepared_streaming(self->statement, &self->result))
    return fail(error, self->duckdb_result_error(&self->result));
  self->has_ended = !describe_result(error, self);
  return !self->has_ended;
}

static int64_t count_values(const lc_arrow_array *array) {
  int64_t count = array->length;
  for (int64_t i = 0; i < array->n_children; i++) count += count_values(array->children[i]);
  return count;
}

static void convert_chunks(void *database, int share, int count) {
  lc_database *self = database;
  for (int i = share; i < self->batch.count; i += count) {
    lc_arrow_array *made = memset(&self->batch.chunks[i], 0, sizeof *made);
    self->failures[i] = self->duckdb_data_chunk_to_arrow(self->options, self->fetched[i], made);
    self->duckdb_destroy_data_chunk(&self->fetched[i]);
  }
}

/* The first batch is one chunk, which shows how large they are. */
bool lc_fetch_rows(lc_error *error, lc_database *self) {
  lc_batch_of_rows *batch = &self->batch;
  int64_t values = (int64_t)VALUES_FOR_A_THREAD * self->threads,
          wanted = self->values_in_a_chunk ? lc_ceil_div(values, self->values_in_a_chunk) : 1;
  drop_rows(batch);
  while (!self->has_ended && batch->count < lc_min(wanted, LC_MOST_CHUNKS))
    if ((self->fetched[batch->count] = self->duckdb_fetch_chunk(self->result))) batch->count++;
    else self->has_ended = true;
  batch->shares =
      (int)lc_min(lc_min(self->threads, LC_MOST_SHARES), batch->count / CHUNKS_IN_A_SHARE + 1);
  lc_run_shares(batch->shares, convert_chunks, self);
  bool ok = true;
  for (int i = 0; i < batch->count; i++) {
    ok = check(error, self, self->failures[i]) && ok;
    if (ok)
      self->values_in_a_chunk = lc_max(self->values_in_a_chunk, count_values(&batch->chunks[i]));
    batch->rows += batch->chunks[i].length;
  }
  if (!ok) return self->has_ended = true, false;
  /* An error looks like the end. */
  const char *message = self->has_ended ? self->duckdb_result_error(&self->result) : NULL;
  return !message || fail(error, message);
}

bool lc_query_stream(lc_error *error, lc_database *self, const char *sql, lc_arrow_stream *stream) {
  end_query(self);
  return (!self->duckdb_arrow_scan(self->connection, "given", stream) ||
          fail(error, "DuckDB did not take the columns")) &&
         lc_query(error, self, sql);
}
