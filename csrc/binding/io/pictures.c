/* A picture's pixels, as its file has them. */
#include "binding/io/files.h"
#include "io/picture.h"
#include "ops/host_copy.h"

enum { PNG, JPEG };

/* Gives {height, width, channels}, and whether those are inks. */
static int read_picture(lc_frame *frame) {
  lc_array *out = lc_push_array(frame);
  FILE *file = lc_check_file(frame->L, 1);
  lc_device *device = out ? lc_current_device(frame->context) : NULL;
  if (!device) return LC_FAILED;
  lc_picture picture = {0};
  rewind(file);
  bool is_read = (lc_integer_at(frame, 2, 0) == PNG ? lc_read_png : lc_read_jpeg)(frame->error,
                                                                                  file, &picture),
       ok = is_read &&
            lc_array_new(out, device, picture.depth == 2 ? LC_UINT16 : LC_UINT8,
                         (lc_shape){3, {picture.height, picture.width, picture.channels}}) &&
            lc_upload_bytes(out, picture.pixels);
  free(picture.pixels);
  lua_pushboolean(frame->L, picture.has_inks);
  return is_read ? lc_results(ok, 2) : lc_give_up(frame);
}

static int write_picture(lc_frame *frame) {
  FILE *file = lc_check_file(frame->L, 1);
  const lc_array *array = lc_get_array(frame, 3);
  if (!array) return LC_FAILED;
  const int64_t *dim = array->shape.dim;
  lc_picture picture = {dim[0], dim[1], (int)dim[2], lc_width(array->dtype)};
  if (!lc_allocate_picture(frame->error, &picture)) return lc_give_up(frame);
  bool ok = lc_download_bytes(array, picture.pixels);
  rewind(file);
  bool is_written =
      ok && (lc_integer_at(frame, 2, 0) == PNG
                 ? lc_write_png(frame->error, file, &picture)
                 : lc_write_jpeg(frame->error, file, &picture, (int)lc_integer_at(frame, 4, 0)));
  free(picture.pixels);
  lua_pushboolean(frame->L, true);
  return ok && !is_written ? lc_give_up(frame) : lc_results(ok, 1);
}

void lc_open_pictures(lua_State *L) {
  static const lc_definition functions[] = {
      {"core.read_picture(file: any, format: 'png'|'jpeg')", read_picture},
      {"core.write_picture(file: any, format: 'png'|'jpeg', a: dense, quality: count)",
       write_picture},
  };
  LC_DEFINE(L, functions);
}
