/* Arrays to and from strings of raw bytes. */
#include <inttypes.h>

#include "binding/args/read_argument.h"
#include "binding/openers.h"
#include "ops/host_copy.h"

static bool shape_for(lc_frame *frame, int64_t bytes, lc_dtype dtype, lc_shape *shape) {
  *shape = lc_is_given(frame, 3) ? *lc_list_at(frame, 3) : lc_vector(bytes / lc_width(dtype));
  if (!lc_check_size(frame->error, shape, dtype)) return lc_at_argument(frame->error, 3);
  return lc_size(shape) * lc_width(dtype) == bytes ||
         lc_refuse(frame, 1, "%" PRId64 " bytes do not make %s of %s", bytes,
                   lua_isnil(frame->L, 3) ? "whole elements" : lc_shape_text(shape).text,
                   lc_dtype_name(dtype));
}

static int frombytes(lc_frame *frame) {
  lua_State *L = frame->L;
  lc_array *out = lc_push_array(frame);
  lc_device *device;
  lc_dtype dtype = lc_dtype_at(frame, 2, LC_ANY_DTYPE);
  lc_shape shape;
  bool ok = out && shape_for(frame, (int64_t)lua_rawlen(L, 1), dtype, &shape) &&
            (device = lc_current_device(frame->context)) &&
            lc_array_new(out, device, dtype, shape) && lc_upload_bytes(out, lua_tostring(L, 1));
  return lc_results(ok, 1);
}

static int tobytes(lc_frame *frame) {
  const lc_array *array = lc_get_array(frame, 1);
  if (!array) return LC_FAILED;
  size_t size = (size_t)lc_nbytes(array);
  char *bytes = lua_newuserdatauv(frame->L, size, 0);
  bool ok = (array = lc_get_array(frame, 1)) && lc_download_bytes(array, bytes);
  if (ok) lua_pushlstring(frame->L, bytes, size);
  return lc_results(ok, 1);
}

void lc_open_bytes(lua_State *L) {
  static const lc_definition functions[] = {
      {"cuda.frombytes(bytes: bytes, dtype: dtype, shape?: shape)", frombytes},
      {":tobytes(a: dense)", tobytes},
  };
  LC_DEFINE(L, functions);
}
