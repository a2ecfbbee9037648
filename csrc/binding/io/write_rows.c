/* Hands columns to a database as a stream of Arrow's batches. The database has only this thread,
   and nothing here allocates in Lua, so the columns stay as they are meanwhile. */
#include <errno.h>
#include <string.h>

#include "binding/io/database.h"

enum { COLUMNS = 3, NAMES, COUNT, STEP, FORMATS };

typedef struct {
  lc_frame *frame;
  int64_t columns, done, rows, step;
  lc_arrow_schema schema;
  bool has_failed; /* and the reason is in `reason` */
  lc_error reason;
} source;

/* The string stays in its table. */
static const char *string_in(lua_State *L, int table, int64_t place, size_t *length) {
  lua_rawgeti(L, table, place + 1);
  const char *text = lua_type(L, -1) == LUA_TSTRING ? lua_tolstring(L, -1, length) : NULL;
  lua_pop(L, 1);
  return text;
}

/* A column with a format of its own is a list of texts, or of times. */
static bool describe(source *self) {
  lua_State *L = self->frame->L;
  lc_arrow_schema *schema = &self->schema;
  bool ok = lc_new_arrow_schema(self->frame->error, schema, "+s", "", self->columns);
  for (int64_t i = 0; ok && i < self->columns; i++) {
    const char *name = string_in(L, NAMES, i, NULL), *format = string_in(L, FORMATS, i, NULL);
    lua_rawgeti(L, COLUMNS, i + 1);
    const lc_array *array = lc_to_array(self->frame, -1);
    lua_pop(L, 1);
    ok = format  ? lc_new_arrow_schema(self->frame->error, schema->children[i], format, name, 0)
         : array ? lc_describe_as_arrow(array, false, name, schema->children[i])
                 : lc_fail(self->frame->error, "attempt to use a freed array");
  }
  return ok;
}

static void forget_schema(lc_arrow_schema *schema) { schema->release = NULL; }

/* DuckDB does not look at whether this has failed, so it only lends what is there. */
static int get_schema(lc_arrow_stream *stream, lc_arrow_schema *schema) {
  *schema = ((source *)stream->private_data)->schema;
  schema->release = forget_schema;
  return 0;
}

/* Of the list on top of the stack. */
static bool export_texts(const source *self, int64_t count, lc_arrow_array *made) {
  lua_State *L = self->frame->L;
  lc_error *error = self->frame->error;
  uint8_t *present;
  int64_t *offsets;
  if (!lc_new_arrow_array(error, made, count, 3, 0) ||
      !(made->buffers[0] = present = lc_new(error, (size_t)count / 8 + 1, 1)) ||
      !(made->buffers[1] = offsets = lc_new(error, (size_t)count + 1, sizeof *offsets)))
    return false;
  for (int64_t i = 0; i < count; i++) {
    size_t length = 0;
    if (string_in(L, -1, self->done + i, &length)) present[i >> 3] |= (uint8_t)(1 << (i & 7));
    else made->null_count++;
    offsets[i + 1] = offsets[i] + (int64_t)length;
  }
  char *bytes = lc_new(error, (size_t)offsets[count] + 1, 1);
  for (int64_t i = 0; bytes && i < count; i++)
    if (offsets[i + 1] > offsets[i])
      memcpy(bytes + offsets[i], string_in(L, -1, self->done + i, NULL),
             (size_t)(offsets[i + 1] - offsets[i]));
  return (made->buffers[2] = bytes) != NULL;
}

static int get_next(lc_arrow_stream *stream, lc_arrow_array *batch) {
  source *self = stream->private_data;
  lua_State *L = self->frame->L;
  const lc_interrupt *interrupt = &self->frame->context->interrupt;
  int64_t count = lc_min(self->step, self->rows - self->done);
  *batch = (lc_arrow_array){0};
  if (count == 0) return 0;
  bool ok =
      (!interrupt->is_due(interrupt->argument, true) || lc_fail_interrupted(self->frame->error)) &&
      lc_new_arrow_array(self->frame->error, batch, count, 1, self->columns);
  for (int64_t i = 0; ok && i < self->columns; i++) {
    bool is_list = lua_rawgeti(L, COLUMNS, i + 1) == LUA_TTABLE;
    const lc_array *array = lc_to_array(self->frame, -1);
    ok = is_list ? export_texts(self, count, batch->children[i])
         : array ? lc_to_arrow(array, false, self->done, count, batch->children[i])
                 : lc_fail(self->frame->error, "attempt to use a freed array");
    lua_pop(L, 1);
  }
  self->done += count;
  if (ok) return 0;
  LC_RELEASE_ARROW(batch);
  self->reason = *self->frame->error;
  self->has_failed = true;
  return EIO;
}

static const char *get_last_error(lc_arrow_stream *stream) { return "a column could not be read"; }
static void release(lc_arrow_stream *stream) { stream->release = NULL; }

static int write_rows(lc_frame *frame) {
  lc_database *database = lc_check_database(frame->L);
  source self = {frame, (int64_t)lua_rawlen(frame->L, COLUMNS), 0, lc_integer_at(frame, COUNT, 0),
                 lc_integer_at(frame, STEP, 1)};
  lc_arrow_stream stream = {get_schema, get_next, get_last_error, release, &self};
  bool ok = describe(&self) &&
            lc_query_stream(frame->error, database, lua_tostring(frame->L, 2), &stream);
  LC_RELEASE_ARROW(&self.schema);
  if (self.has_failed) *frame->error = self.reason;
  lua_pushboolean(frame->L, true);
  return self.has_failed ? LC_FAILED : ok ? 1 : lc_give_up(frame);
}

void lc_open_row_writer(lua_State *L) {
  static const lc_definition functions[] = {
      {"core.write_rows(database: any, sql: string, columns: table, names: table, count: count, "
       "step: count, formats: table)",
       write_rows},
  };
  LC_DEFINE(L, functions);
}
