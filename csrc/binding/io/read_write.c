/* The entries of .npy files and archives. */
#include <string.h>

#include "binding/io/files.h"
#include "io/parallel_read.h"
#include "io/zip_stream.h"
#include "ops/host_copy.h"

#define LONG_READ (4 << 20)

/* Nothing may raise while a zip is open. */
typedef struct {
  FILE *file;
  int64_t position, packed;
  lc_method method;
  uint32_t sum;
} entry;

static entry get_entry(lua_State *L, bool to_read) {
  static const char *const methods[] = {
      [LC_BARE] = "bare", [LC_STORED] = "stored", [LC_DEFLATED] = "deflated", NULL};
  return (entry){lc_check_file(L, 1), luaL_checkinteger(L, 2),
                 to_read ? luaL_checkinteger(L, 4) : 0,
                 (lc_method)luaL_checkoption(L, 3, NULL, methods),
                 to_read ? (uint32_t)luaL_checkinteger(L, 5) : 0};
}

static void open_entry(lc_zip_stream *zip, entry from) {
  lc_zip_open(zip, from.file, from.position, from.method, false);
  zip->packed = from.packed;
}

static bool skip(lc_zip_stream *zip, int64_t bytes) {
  char unwanted[1 << 15];
  for (; bytes > 0; bytes -= (int64_t)sizeof unwanted)
    if (!lc_zip_read(zip, unwanted, lc_min(bytes, sizeof unwanted))) return false;
  return true;
}

static int push_failure(lua_State *L, const lc_zip_stream *zip) {
  lua_pushnil(L);
  lua_pushstring(L, zip->failure);
  return 2;
}

/* The entry's first bytes. Given its size, checks all of it too. */
static int read_start(lc_frame *frame) {
  lua_State *L = frame->L;
  int64_t count = luaL_checkinteger(L, 6), size = luaL_optinteger(L, 7, -1);
  char *start = lua_newuserdatauv(L, (size_t)count, 0);
  entry from = get_entry(L, true);
  lc_zip_stream zip;
  open_entry(&zip, from);
  bool ok = lc_zip_read(&zip, start, count) &&
            (size < 0 || (skip(&zip, size - count) && lc_zip_finish_reading(&zip, from.sum)));
  lc_zip_close(&zip);
  if (!ok) return push_failure(L, &zip);
  lua_pushlstring(L, start, (size_t)count);
  return 1;
}

static void reverse(char *low, char *high) {
  for (; low < high; low++, high--) {
    char byte = *low;
    *low = *high;
    *high = byte;
  }
}

typedef struct {
  lc_zip_stream zip;
  int swapped_width;   /* of numbers whose bytes are in the other order, or 0 */
  lc_readers *readers; /* or null */
} source;

static bool read_piece(void *self, void *piece, int64_t at, int64_t bytes) {
  source *from = self;
  int failure = from->readers ? lc_read_together(from->readers, piece, bytes) : 0;
  if (failure) from->zip.failure = failure < 0 ? "truncated" : strerror(failure);
  if (failure || !(from->readers || lc_zip_read(&from->zip, piece, bytes))) return false;
  for (int64_t i = 0, width = from->swapped_width; width > 0 && i < bytes; i += width)
    reverse((char *)piece + i, (char *)piece + i + width - 1);
  return true;
}

static int read_array(lc_frame *frame) {
  lua_State *L = frame->L;
  lc_array *out = lc_push_array(frame);
  entry given = get_entry(L, true);
  int64_t skipped = luaL_checkinteger(L, 6);
  lc_device *device;
  lc_dtype dtype = lc_dtype_at(frame, 7, 0);
  if (!(out && (device = lc_current_device(frame->context)) &&
        lc_array_new(out, device, dtype, *lc_list_at(frame, 8))))
    return LC_FAILED;
  source from;
  from.swapped_width = lua_toboolean(L, 9) ? lc_width(lc_part_dtype(dtype)) : 0;
  open_entry(&from.zip, given);
  lc_readers readers;
  bool is_long = given.method == LC_BARE && lc_nbytes(out) >= LONG_READ &&
                 lc_nbytes(out) <= given.packed - skipped;
  if ((from.readers = is_long ? &readers : NULL))
    lc_start_readers(&readers, fileno(given.file), given.position + skipped);
  bool ok = skip(&from.zip, skipped) && lc_upload_pieces(out, read_piece, &from) &&
            lc_zip_finish_reading(&from.zip, given.sum);
  if (is_long) lc_stop_readers(&readers);
  lc_zip_close(&from.zip);
  if (!from.zip.failure) return lc_results(ok, 1);
  lc_close_box(frame->made);
  return push_failure(L, &from.zip);
}

static bool write_piece(void *zip, void *piece, int64_t at, int64_t bytes) {
  return lc_zip_write(zip, piece, bytes, false);
}

/* Writes both. Gives the bytes that they took, and their sum. */
static int write_entry(lc_frame *frame) {
  lua_State *L = frame->L;
  entry to = get_entry(L, false);
  size_t length;
  const char *text = luaL_checklstring(L, 4, &length);
  const lc_array *array = lua_isnil(L, 5) ? NULL : lc_get_array(frame, 5);
  if (!array && !lua_isnil(L, 5)) return LC_FAILED;
  lc_zip_stream zip;
  bool ok = lc_zip_open(&zip, to.file, to.position, to.method, true) &&
            lc_zip_write(&zip, text, (int64_t)length, false) &&
            (!array || lc_download_pieces(array, write_piece, &zip)) &&
            lc_zip_write(&zip, NULL, 0, true);
  lc_zip_close(&zip);
  if (zip.failure) return push_failure(L, &zip);
  lua_pushinteger(L, zip.packed);
  lua_pushinteger(L, zip.sum);
  return lc_results(ok, 2);
}

static int zlib_problem(lc_frame *frame) {
  lua_pushstring(frame->L, lc_zlib_problem());
  return 1;
}

#define PLACE "file: any, position: count, method: string"
#define PACKED "packed: integer, sum: integer"

void lc_open_files(lua_State *L) {
  static const lc_definition functions[] = {
      {"core.read_start(" PLACE ", " PACKED ", count: count, size?: count)", read_start},
      {"core.read_array(" PLACE ", " PACKED
       ", skipped: count, dtype: dtype, shape: shape, swapped?: boolean)",
       read_array},
      {"core.write_entry(" PLACE ", text: bytes, a?: dense)", write_entry},
      {"core.zlib_problem()", zlib_problem},
  };
  LC_DEFINE(L, functions);
}
