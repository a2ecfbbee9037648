/* A batch of a CSV file's cells as numbers, and its text as UTF-8. */
#include <errno.h>
#include <iconv.h>
#include <string.h>

#include "binding/io/database.h"
#include "io/cells.h"
#include "io/shares.h"
#include "ops/host_copy.h"

#define LONGEST_EXAMPLE 60

/* Beside the kinds, these are counted too. */
enum { PADDED = LC_CELL_KIND_COUNT, NEGATIVE, COUNTED };

typedef struct {
  int64_t count, first;
  const char *text;
  size_t length;
} tally;

typedef struct {
  lc_cell *cells;
  int64_t count;
  tally tallies[COUNTED];
  int digits; /* of a second, as a multiple of 3 */
  lc_dtype dtype;
} column_of_cells;

static void note(column_of_cells *self, int what, const char *text, size_t length) {
  if (self->tallies[what].count++ == 0) self->tallies[what] = (tally){1, self->count, text, length};
}

/* Each share has some of the chunks, and tallies of its own. */
typedef struct {
  const lc_arrow_column *column;
  const char *na; /* words, each after its length as a size_t */
  size_t na_bytes;
  lc_cell *cells;
  column_of_cells shares[LC_MOST_SHARES];
} reading;

static bool is_listed(const reading *self, const char *text, size_t length) {
  for (size_t at = 0, own; at < self->na_bytes; at += sizeof own + own) {
    memcpy(&own, self->na + at, sizeof own);
    if (own == length && memcmp(self->na + at + sizeof own, text, length) == 0) return true;
  }
  return false;
}

static void classify_share(void *given, int share, int shares) {
  reading *all = given;
  const lc_arrow_column *column = all->column;
  column_of_cells self = {all->cells};
  int first = column->count * share / shares, end = column->count * (share + 1) / shares;
  for (int i = 0; i < first; i++) self.count += column->chunks[i]->length;
  for (int i = first; i < end; i++)
    for (int64_t row = 0; row < column->chunks[i]->length; row++, self.count++) {
      size_t length;
      const char *text = lc_text_in(column, column->chunks[i], row, &length);
      lc_cell *cell = &self.cells[self.count];
      if (!text) *cell = (lc_cell){.kind = LC_BLANK_CELL};
      else if (is_listed(all, text, length)) *cell = (lc_cell){.kind = LC_MISSING_CELL};
      else lc_read_cell(text, length, cell);
      note(&self, cell->kind, text, text ? length : 0);
      if (cell->is_padded) note(&self, PADDED, text, length);
      if (cell->kind <= LC_WIDE_CELL && cell->value.i < 0) note(&self, NEGATIVE, text, length);
      if (cell->digits > self.digits) self.digits = (cell->digits + 2) / 3 * 3;
    }
  all->shares[share] = self;
}

static column_of_cells classify(reading *all, int shares) {
  lc_run_shares(shares, classify_share, all);
  column_of_cells self = all->shares[0];
  for (const column_of_cells *later = all->shares + 1; later < all->shares + shares; later++) {
    self.count = later->count;
    self.digits = (int)lc_max(self.digits, later->digits);
    for (int what = 0; what < COUNTED; what++)
      if (self.tallies[what].count) self.tallies[what].count += later->tallies[what].count;
      else self.tallies[what] = later->tallies[what];
  }
  return self;
}

static lc_dtype choose_dtype(const tally *tallies) {
  for (int kind = LC_HUGE_CELL; kind <= LC_COMMA_GROUP_CELL; kind++)
    if (tallies[kind].count) return LC_FLOAT64;
  return !tallies[LC_UNSIGNED_CELL].count ? LC_INT64
         : tallies[NEGATIVE].count        ? LC_FLOAT64
                                          : LC_UINT64;
}

static bool fill_values(void *source, void *piece, int64_t at, int64_t bytes) {
  const column_of_cells *self = source;
  const lc_cell *cell = self->cells + at / (int64_t)sizeof(lc_scalar);
  for (lc_scalar *out = piece; out < (lc_scalar *)((char *)piece + bytes); out++, cell++)
    if (self->dtype != LC_FLOAT64 || cell->kind > LC_UNSIGNED_CELL) *out = cell->value;
    else out->f = cell->kind == LC_UNSIGNED_CELL ? (double)cell->value.u : (double)cell->value.i;
  return true;
}

static bool fill_missing(void *source, void *piece, int64_t at, int64_t bytes) {
  const lc_cell *cells = ((const column_of_cells *)source)->cells + at;
  for (int64_t i = 0; i < bytes; i++)
    ((bool *)piece)[i] = cells[i].kind == LC_MISSING_CELL || cells[i].kind == LC_BLANK_CELL;
  return true;
}

static bool fill_nanoseconds(void *source, void *piece, int64_t at, int64_t bytes) {
  const lc_cell *cells = ((const column_of_cells *)source)->cells + at / (int64_t)sizeof(int32_t);
  for (int64_t i = 0; i < bytes / (int64_t)sizeof(int32_t); i++)
    ((int32_t *)piece)[i] = cells[i].nanoseconds;
  return true;
}

/* For each kind that there is, its count, and the row and text of its first. Then the digits. */
static void push_tallies(lua_State *L, const column_of_cells *self) {
#define NAME(id, name) name,
  static const char *const names[COUNTED] = {LC_CELL_KINDS(NAME) "padded", "negative"};
  lua_newtable(L);
  for (const tally *each = self->tallies; each < self->tallies + COUNTED; each++) {
    if (each->count == 0) continue;
    lua_createtable(L, 0, 3);
    lua_pushinteger(L, each->count);
    lua_setfield(L, -2, "count");
    lua_pushinteger(L, each->first + 1);
    lua_setfield(L, -2, "row");
    lua_pushlstring(L, each->length ? each->text : "",
                    (size_t)lc_min((int64_t)each->length, LONGEST_EXAMPLE));
    lua_setfield(L, -2, "text");
    lua_setfield(L, -2, names[each - self->tallies]);
  }
  lua_pushinteger(L, self->digits);
}

static bool push_part(lc_frame *frame, column_of_cells *self, bool is_there, lc_dtype dtype,
                      lc_piece_handler *fill) {
  if (!is_there) return lua_pushboolean(frame->L, false), true;
  lc_array *out = lc_push_array(frame);
  lc_device *device = out ? lc_current_device(frame->context) : NULL;
  return device && lc_array_new(out, device, dtype, lc_vector(self->count)) &&
         lc_upload_pieces(out, fill, self);
}

/* After the tallies come the values, which are missing, and a time's nanoseconds. Each is false if
   there are none, and a column that has text has none. */
static int read_cells(lc_frame *frame) {
  lua_State *L = frame->L;
  const lc_arrow_array *chunks[LC_MOST_CHUNKS];
  lc_arrow_column column = lc_fetched_column(frame, chunks);
  const lc_batch_of_rows *batch = lc_rows_in(lc_check_database(L));
  size_t bytes = (size_t)batch->rows * sizeof(lc_cell);
  /* The room is kept from one call to the next, where the collector would keep too many. */
  if (lua_rawgeti(L, 4, 1) != LUA_TUSERDATA || lua_rawlen(L, -1) < bytes) {
    lua_newuserdatauv(L, bytes, 0);
    lua_pushvalue(L, -1);
    lua_rawseti(L, 4, 1);
  }
  reading all = {&column, lua_tostring(L, 3), lua_rawlen(L, 3), lua_touserdata(L, -1)};
  column_of_cells self = classify(&all, batch->shares);
  const tally *tallies = self.tallies;
  bool is_numeric = !tallies[LC_TEXT_CELL].count && !tallies[LC_FORMATTED_CELL].count;
  self.dtype = choose_dtype(tallies);
  push_tallies(L, &self);
  return lc_results(
      push_part(frame, &self, is_numeric, self.dtype, fill_values) &&
          push_part(frame, &self,
                    is_numeric && (tallies[LC_MISSING_CELL].count || tallies[LC_BLANK_CELL].count),
                    LC_BOOL, fill_missing) &&
          push_part(frame, &self, is_numeric && self.digits, LC_INT32, fill_nanoseconds),
      5);
}

static bool convert_all(lc_error *error, iconv_t converter, FILE *from, FILE *to,
                        const char *name) {
  char bytes[1 << 14], made[4 * sizeof bytes];
  size_t left = 0, got;
  for (long long done = 0;
       (got = fread(bytes + left, 1, sizeof bytes - left, from)) > 0 || left > 0;) {
    char *next = bytes, *end = made;
    size_t room = sizeof made;
    left += got;
    bool ok = iconv(converter, &next, &left, &end, &room) != (size_t)-1 || errno == E2BIG ||
              (errno == EINVAL && got > 0);
    done += next - bytes;
    if (!ok) return lc_fail(error, "byte %lld is not %.40s", done + 1, name);
    if (fwrite(made, 1, sizeof made - room, to) < sizeof made - room) break;
    memmove(bytes, next, left);
  }
  return (!ferror(from) && fflush(to) == 0 && !ferror(to)) || lc_fail(error, "%s", strerror(errno));
}

static int convert_to_utf8(lc_frame *frame) {
  FILE *from = lc_check_file(frame->L, 1), *to = lc_check_file(frame->L, 2);
  const char *name = lua_tostring(frame->L, 3);
  iconv_t converter = iconv_open("UTF-8", name);
  if (converter == (iconv_t)-1) { // NOLINT(performance-no-int-to-ptr)
    lc_fail(frame->error, "unknown encoding '%.40s'; iconv -l lists them", name);
    return lc_give_up(frame);
  }
  rewind(from);
  bool ok = convert_all(frame->error, converter, from, to, name);
  iconv_close(converter);
  lua_pushboolean(frame->L, true);
  return ok ? 1 : lc_give_up(frame);
}

void lc_open_csv(lua_State *L) {
  static const lc_definition functions[] = {
      {"core.read_cells(database: any, place: count, na: bytes, room: table)", read_cells},
      {"core.convert_to_utf8(from: any, to: any, encoding: string)", convert_to_utf8},
  };
  LC_DEFINE(L, functions);
}
