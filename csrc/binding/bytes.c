/* Arrays to and from raw bytes, in strings and in open files. */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "binding/arguments.h"
#include "binding/topics.h"
#include "core/queue.h"

/* Kernels count on a bool being 0 or 1. */
static void normalise(unsigned char *bytes, int64_t count, lc_dtype dtype, bool swap) {
  int width = lc_width(dtype);
  for (int64_t at = 0; dtype == LC_BOOL && at < count; at++) bytes[at] = bytes[at] != 0;
  for (int64_t at = 0; swap && at < count; at += width) {
    for (int64_t low = at, high = at + width - 1; low < high; low++, high--) {
      unsigned char byte = bytes[low];
      bytes[low] = bytes[high];
      bytes[high] = byte;
    }
  }
}

/* Fills an array from `text`, or else from `file`, which may fall short. */
static bool upload(const lc_array *array, const char *text, FILE *file, bool swap, bool *complete) {
  *complete = true;
  for (int64_t at = 0, total = lc_nbytes(array); *complete && at < total; at += LC_PIECE) {
    int64_t length = lc_min(LC_PIECE, total - at);
    unsigned char *staged = lc_stage(lc_device_of(array), length);
    if (!staged) return false;
    if (text) memcpy(staged, text + at, (size_t)length);
    else *complete = fread(staged, 1, (size_t)length, file) == (size_t)length;
    normalise(staged, length, array->dtype, swap);
    if (!lc_upload(array, at, staged, length)) return false;
  }
  return true;
}

static bool shape_for(lc_frame *frame, int64_t bytes, lc_dtype dtype, lc_shape *shape) {
  *shape = lc_vector(bytes / lc_width(dtype));
  if (!lua_isnil(frame->L, 3) &&
      !(lc_get_integers(frame, 3, 0, shape) &&
        (lc_check_size(frame->error, shape, dtype) || lc_blame(frame->error, 3))))
    return false;
  return lc_size(shape) * lc_width(dtype) == bytes ||
         lc_refuse(frame, 1, "%" PRId64 " bytes do not make %s of %s", bytes,
                   lua_isnil(frame->L, 3) ? "whole elements" : lc_shape_text(shape).text,
                   lc_dtype_name(dtype));
}

static int frombytes(lc_frame *frame) {
  lua_State *L = frame->L;
  lc_array *out = lc_push_array(frame);
  lc_device *device;
  lc_dtype dtype;
  lc_shape shape;
  bool complete;
  bool ok = out && (lua_type(L, 1) == LUA_TSTRING || lc_expected(frame, 1, "string")) &&
            lc_get_dtype(frame, 2, &dtype) &&
            shape_for(frame, (int64_t)lua_rawlen(L, 1), dtype, &shape) &&
            (device = lc_current_device(frame->context)) &&
            lc_array_new(out, device, dtype, shape) &&
            upload(out, lua_tostring(L, 1), NULL, false, &complete);
  return lc_results(ok, 1);
}

static int tobytes(lc_frame *frame) {
  const lc_array *array = lc_get_array(frame, 1, LC_ON(LC_ARRAY));
  if (!array) return LC_FAILED;
  size_t size = (size_t)lc_nbytes(array);
  char *bytes = lua_newuserdatauv(frame->L, size, 0);
  lc_array flat = {0};
  bool ok = (array = lc_get_array(frame, 1, LC_ON(LC_ARRAY))) &&
            lc_contiguous(&flat, array, array->dtype) && lc_read_bytes(&flat, bytes);
  lc_array_close(&flat);
  if (ok) lua_pushlstring(frame->L, bytes, size);
  return lc_results(ok, 1);
}

static FILE *check_file(lua_State *L) {
  const luaL_Stream *stream = luaL_checkudata(L, 1, LUA_FILEHANDLE);
  luaL_argcheck(L, stream->closef, 1, "closed file");
  return stream->f;
}

/* (file, position, dtype, shape, swap): the array, or nil and why the file fell short. */
static int read_file(lc_frame *frame) {
  lua_State *L = frame->L;
  lc_array *out = lc_push_array(frame);
  FILE *file = check_file(L);
  lc_device *device;
  lc_dtype dtype;
  lc_shape shape;
  bool complete;
  if (fseek(file, (long)luaL_checkinteger(L, 2), SEEK_SET) != 0)
    return luaL_fileresult(L, false, NULL);
  if (!(out && lc_get_dtype(frame, 3, &dtype) && lc_get_integers(frame, 4, 0, &shape) &&
        (device = lc_current_device(frame->context)) && lc_array_new(out, device, dtype, shape) &&
        upload(out, NULL, file, lua_toboolean(L, 5), &complete)))
    return LC_FAILED;
  if (complete) return 1;
  int cause = errno;
  lc_close_box(frame->made);
  errno = ferror(file) ? cause : ENODATA;
  return luaL_fileresult(L, false, NULL);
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
  lua_pushstring(frame->L, resolved);
  lua_pushinteger(frame->L, status.st_mode & 0777);
  return 2;
}

/* (file, array, position, permissions?): true, or nil and a message. */
static int write_file(lc_frame *frame) {
  FILE *file = check_file(frame->L);
  if (lua_isinteger(frame->L, 4)) fchmod(fileno(file), (mode_t)lua_tointeger(frame->L, 4));
  bool written = fseek(file, (long)luaL_checkinteger(frame->L, 3), SEEK_SET) == 0;
  const lc_array *array = lc_get_array(frame, 2, LC_ON(LC_ARRAY));
  lc_array flat = {0};
  bool ok = array && lc_contiguous(&flat, array, array->dtype);
  for (int64_t at = 0; ok && written && at < lc_nbytes(&flat); at += LC_PIECE) {
    int64_t length = lc_min(LC_PIECE, lc_nbytes(&flat) - at);
    const void *piece = lc_download(&flat, at, length);
    ok = piece != NULL;
    written = ok && fwrite(piece, 1, (size_t)length, file) == (size_t)length;
  }
  lc_array_close(&flat);
  return ok ? luaL_fileresult(frame->L, written, NULL) : LC_FAILED;
}

void lc_open_bytes(lua_State *L) {
  static const lc_function functions[] = {
      {"frombytes", frombytes, 3, LC_PUBLIC},
      {"tobytes", tobytes, 1, LC_ON(LC_ARRAY)},
      {"read_file", read_file, 5, LC_PRIVATE, .called = "load"},
      {"find_target", find_target, 1, LC_PRIVATE},
      {"write_file", write_file, 4, LC_PRIVATE, .called = "save"},
  };
  LC_DEFINE(L, functions);
}
