/* What cuda.load and cuda.save cannot do in Lua. As in the io library, a file's failure is returned
   as nil and a message. */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "binding/arguments.h"
#include "binding/topics.h"
#include "ops/stream.h"

typedef struct {
  FILE *file;
  int swapped_width; /* of elements whose bytes are in the other order, or 0 */
  int failure;       /* an errno */
} stream;

/* The file that is the first argument, moved to the position at `index`. */
static stream open_stream(lua_State *L, int index) {
  const luaL_Stream *handle = luaL_checkudata(L, 1, LUA_FILEHANDLE);
  luaL_argcheck(L, handle->closef, 1, "closed file");
  bool found = fseek(handle->f, (long)luaL_checkinteger(L, index), SEEK_SET) == 0;
  return (stream){handle->f, .failure = found ? 0 : errno};
}

static int push_failure(lua_State *L, const stream *failed) {
  errno = failed->failure;
  return luaL_fileresult(L, false, NULL);
}

static void reverse(char *low, char *high) {
  for (; low < high; low++, high--) {
    char byte = *low;
    *low = *high;
    *high = byte;
  }
}

static bool read_piece(void *self, void *piece, int64_t at, int64_t bytes) {
  stream *from = self;
  if (fread(piece, 1, (size_t)bytes, from->file) != (size_t)bytes)
    from->failure = ferror(from->file) ? errno : ENODATA;
  for (int64_t i = 0, width = from->swapped_width; width > 0 && i < bytes; i += width)
    reverse((char *)piece + i, (char *)piece + i + width - 1);
  return !from->failure;
}

/* (file, position, dtype, shape, swapped) */
static int read_file(lc_frame *frame) {
  lc_array *out = lc_push_array(frame);
  stream from = open_stream(frame->L, 2);
  lc_device *device;
  lc_dtype dtype;
  lc_shape shape;
  if (!(out && lc_get_dtype(frame, 3, &dtype) && lc_get_integers(frame, 4, 0, &shape) &&
        (device = lc_current_device(frame->context)) && lc_array_new(out, device, dtype, shape)))
    return LC_FAILED;
  if (lua_toboolean(frame->L, 5)) from.swapped_width = lc_width(dtype);
  bool ok = !from.failure && lc_upload_pieces(out, read_piece, &from);
  if (!from.failure) return lc_results(ok, 1);
  lc_close_box(frame->made);
  return push_failure(frame->L, &from);
}

static bool write_piece(void *self, void *piece, int64_t at, int64_t bytes) {
  stream *to = self;
  if (fwrite(piece, 1, (size_t)bytes, to->file) != (size_t)bytes) to->failure = errno;
  return !to->failure;
}

/* (file, array, position, permissions?) */
static int write_file(lc_frame *frame) {
  stream to = open_stream(frame->L, 3);
  if (lua_isinteger(frame->L, 4)) fchmod(fileno(to.file), (mode_t)lua_tointeger(frame->L, 4));
  const lc_array *array = lc_get_array(frame, 2, LC_ON(LC_ARRAY));
  bool ok = array && !to.failure && lc_download_pieces(array, write_piece, &to);
  if (to.failure) return push_failure(frame->L, &to);
  lua_pushboolean(frame->L, true);
  return lc_results(ok, 1);
}

/* (path): the file that saving would replace, links followed, and its permissions; just the path if
   there is none; or nil and a message. */
static int find_target(lc_frame *frame) {
  const char *path = luaL_checkstring(frame->L, 1);
  char resolved[PATH_MAX];
  struct stat status;
  if (!realpath(path, resolved) || stat(resolved, &status) != 0)
    return errno == ENOENT ? 1 : luaL_fileresult(frame->L, false, NULL);
  if (!S_ISREG(status.st_mode)) {
    lua_pushnil(frame->L);
    lua_pushliteral(frame->L, "not a regular file");
    return 2;
  }
  /* Renaming over a file would not ask. */
  if (access(resolved, W_OK) != 0) return luaL_fileresult(frame->L, false, NULL);
  lua_pushstring(frame->L, resolved);
  lua_pushinteger(frame->L, status.st_mode & 0777);
  return 2;
}

/* (path): what the symbolic link says, or nothing if it is not one. */
static int read_link(lc_frame *frame) {
  char text[PATH_MAX];
  ssize_t length = readlink(luaL_checkstring(frame->L, 1), text, sizeof text);
  if (length > 0) lua_pushlstring(frame->L, text, (size_t)length);
  return length > 0;
}

void lc_open_files(lua_State *L) {
  static const lc_function functions[] = {
      {"read_file", read_file, 5, LC_PRIVATE, .called = "load"},
      {"write_file", write_file, 4, LC_PRIVATE, .called = "save"},
      {"find_target", find_target, 1, LC_PRIVATE},
      {"read_link", read_link, 1, LC_PRIVATE},
  };
  LC_DEFINE(L, functions);
}
