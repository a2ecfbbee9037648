/* Arrays to and from strings of raw bytes. */
#include <inttypes.h>

#include "binding/arguments.h"
#include "binding/topics.h"
#include "ops/stream.h"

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
  bool ok = out && (lua_type(L, 1) == LUA_TSTRING || lc_expected(frame, 1, "string")) &&
            lc_get_dtype(frame, 2, &dtype) &&
            shape_for(frame, (int64_t)lua_rawlen(L, 1), dtype, &shape) &&
            (device = lc_current_device(frame->context)) &&
            lc_array_new(out, device, dtype, shape) && lc_upload_bytes(out, lua_tostring(L, 1));
  return lc_results(ok, 1);
}

static int tobytes(lc_frame *frame) {
  const lc_array *array = lc_get_array(frame, 1, LC_ON_DENSE);
  if (!array) return LC_FAILED;
  size_t size = (size_t)lc_nbytes(array);
  char *bytes = lua_newuserdatauv(frame->L, size, 0);
  bool ok = (array = lc_get_array(frame, 1, LC_ON_DENSE)) && lc_download_bytes(array, bytes);
  if (ok) lua_pushlstring(frame->L, bytes, size);
  return lc_results(ok, 1);
}

void lc_open_bytes(lua_State *L) {
  static const lc_function functions[] = {
      {"frombytes", frombytes, 3, LC_PUBLIC, .surplus = LC_NO_DEVICE, .moves_complex = true},
      {"tobytes", tobytes, 1, LC_ON_DENSE, .moves_complex = true},
  };
  LC_DEFINE(L, functions);
}
