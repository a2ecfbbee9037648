/* Queries, and their results by batches of rows. lua/cuda/io/tabular/ writes the SQL. */
#include "binding/io/database.h"

#include <string.h>

#define DATABASE "cuda.database"

static int close_database(lua_State *L) {
  lc_database **box = luaL_checkudata(L, 1, DATABASE);
  lc_close_database(*box);
  *box = NULL;
  return 0;
}

/* Also gives a path that stands for the file, and the count of threads. Unlike the file's own, that
   path can be no pattern or URL. */
static int open_database(lc_frame *frame) {
  lua_State *L = frame->L;
  lc_database **box = lua_newuserdatauv(L, sizeof(lc_database *), 0);
  *box = NULL;
  luaL_setmetatable(L, DATABASE);
  lua_pushfstring(L, "/proc/self/fd/%d", fileno(lc_check_file(L, 1)));
  int threads = (int)lc_min(lc_integer_at(frame, 2, 1), lc_count_cores());
  lua_pushinteger(L, threads);
  *box = lc_open_database(frame->error, threads);
  return *box ? 3 : lc_give_up(frame);
}

lc_database *lc_check_database(lua_State *L) {
  lc_database **box = luaL_checkudata(L, 1, DATABASE);
  luaL_argcheck(L, *box, 1, "closed database");
  return *box;
}

/* Its children, its format and its name. */
static void push_type(lua_State *L, const lc_arrow_schema *schema) {
  luaL_checkstack(L, 3, NULL);
  lua_createtable(L, (int)schema->n_children, 2);
  lua_pushstring(L, schema->dictionary ? schema->dictionary->format : schema->format);
  lua_setfield(L, -2, "format");
  lua_pushstring(L, schema->name);
  lua_setfield(L, -2, "name");
  for (int64_t i = 0; i < schema->n_children; i++) {
    push_type(L, schema->children[i]);
    lua_rawseti(L, -2, i + 1);
  }
}

/* A statement may have run by then, so a lack of memory is no reason for a second try. */
static int query(lc_frame *frame) {
  lc_database *database = lc_check_database(frame->L);
  if (!lc_query(frame->error, database, lua_tostring(frame->L, 2))) {
    frame->error->out_of_memory = false;
    return lc_give_up(frame);
  }
  push_type(frame->L, &lc_rows_in(database)->schema);
  return 1;
}

/* A second try would lose rows, so this has no error of memory. */
static int fetch_rows(lc_frame *frame) {
  lc_database *database = lc_check_database(frame->L);
  if (!lc_fetch_rows(frame->error, database)) return lc_give_up(frame);
  lua_pushinteger(frame->L, lc_rows_in(database)->rows);
  return 1;
}

lc_arrow_column lc_fetched_column(lc_frame *frame, const lc_arrow_array **chunks) {
  const lc_batch_of_rows *batch = lc_rows_in(lc_check_database(frame->L));
  int64_t place = lc_integer_at(frame, 2, 0) - 1;
  luaL_argcheck(frame->L, place >= 0 && place < batch->schema.n_children, 2, "no such column");
  for (int i = 0; i < batch->count; i++) chunks[i] = batch->chunks[i].children[place];
  return (lc_arrow_column){batch->schema.children[place], chunks, batch->count};
}

int lc_push_arrow_column(lc_frame *frame, const lc_arrow_column *column) {
  const bool is_there[] = {true, column->has_rows, column->has_missing};
  lc_array *parts[3] = {0};
  for (int i = 0; i < 3; i++)
    if (!is_there[i]) lua_pushboolean(frame->L, false);
    else if (!(parts[i] = lc_push_array(frame))) return LC_FAILED;
  lc_device *device = lc_current_device(frame->context);
  return lc_results(device && lc_from_arrow(column, device, parts[0], parts[1], parts[2]), 3);
}

static int read_column(lc_frame *frame) {
  const lc_arrow_array *chunks[LC_MOST_CHUNKS];
  lc_arrow_column column = lc_fetched_column(frame, chunks);
  return lc_measure_arrow(frame->error, &column) ? lc_push_arrow_column(frame, &column)
                                                 : lc_give_up(frame);
}

/* Adds to a list, with false for what is missing. */
static int read_texts(lc_frame *frame) {
  lua_State *L = frame->L;
  const lc_arrow_array *chunks[LC_MOST_CHUNKS];
  lc_arrow_column column = lc_fetched_column(frame, chunks);
  lua_Integer count = (lua_Integer)lua_rawlen(L, 3);
  for (int i = 0; i < column.count; i++)
    for (int64_t row = 0; row < chunks[i]->length; row++) {
      size_t length;
      const char *text = lc_text_in(&column, chunks[i], row, &length);
      if (text) lua_pushlstring(L, text, length);
      else lua_pushboolean(L, false);
      lua_rawseti(L, 3, ++count);
    }
  return 0;
}

void lc_open_databases(lua_State *L) {
  static const lc_definition functions[] = {
      {"core.open_database(file: any, most_threads: count)", open_database},
      {"core.query(database: any, sql: string)", query},
      {"core.fetch_rows(database: any)", fetch_rows},
      {"core.read_column(database: any, place: count)", read_column},
      {"core.read_texts(database: any, place: count, list: table)", read_texts},
  };
  luaL_newmetatable(L, DATABASE);
  luaL_setfuncs(L, (const luaL_Reg[]){{"__gc", close_database}, {"__close", close_database}, {0}},
                0);
  lua_pop(L, 1);
  LC_DEFINE(L, functions);
}
