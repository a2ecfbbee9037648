/* libpng reports an error only by a jump, which stays within this file. */
#include <errno.h>
#include <setjmp.h>
#include <string.h>

#include "io/picture.h"

typedef void handler(void *png, const char *message);

// clang-format off
#define FUNCTIONS(X) \
  X(png_get_libpng_ver, const char *, (void *)) \
  X(png_create_read_struct, void *, (const char *, void *, handler *, handler *)) \
  X(png_create_write_struct, void *, (const char *, void *, handler *, handler *)) \
  X(png_create_info_struct, void *, (void *)) \
  X(png_destroy_read_struct, void, (void **, void **, void **)) \
  X(png_destroy_write_struct, void, (void **, void **)) \
  X(png_init_io, void, (void *, FILE *)) \
  X(png_set_crc_action, void, (void *, int, int)) \
  X(png_set_user_limits, void, (void *, uint32_t, uint32_t)) \
  X(png_read_info, void, (void *, void *)) \
  X(png_get_image_width, uint32_t, (void *, void *)) \
  X(png_get_image_height, uint32_t, (void *, void *)) \
  X(png_get_bit_depth, uint8_t, (void *, void *)) \
  X(png_get_channels, uint8_t, (void *, void *)) \
  X(png_set_expand, void, (void *)) \
  X(png_set_swap, void, (void *)) \
  X(png_set_interlace_handling, int, (void *)) \
  X(png_read_update_info, void, (void *, void *)) \
  X(png_read_row, void, (void *, unsigned char *, unsigned char *)) \
  X(png_read_end, void, (void *, void *)) \
  X(png_set_IHDR, void, (void *, void *, uint32_t, uint32_t, int, int, int, int, int)) \
  X(png_write_info, void, (void *, void *)) \
  X(png_write_row, void, (void *, const unsigned char *)) \
  X(png_write_end, void, (void *, void *))
// clang-format on

#define CRC_ERROR_QUIT 1

typedef struct {
  FUNCTIONS(LC_DECLARE_TYPED_FUNCTION)
  void *png, *info;
  lc_error *error;
  FILE *file;
  jmp_buf escape;
} session;

const lc_library lc_png_library = {"libpng",
                                   "libpng 1.6, which Debian calls libpng16-16",
                                   {"libpng16.so.16"},
                                   LC_TYPED_FUNCTION_NAMES(FUNCTIONS)};

/* The handlers could find their session only by a function that they would need it for. */
static _Thread_local session *current;

static void on_error(void *png, const char *message) {
  lc_fail(current->error, "%s",
          ferror(current->file) ? strerror(errno)
          : feof(current->file) ? "truncated"
                                : message);
  longjmp(current->escape, 1);
}

static void ignore(void *png, const char *message) {}

static bool begin(session *s, bool writes) {
  current = s;
  s->png = (writes ? s->png_create_write_struct : s->png_create_read_struct)(
      s->png_get_libpng_ver(NULL), NULL, on_error, ignore);
  if (!s->png || !(s->info = s->png_create_info_struct(s->png)))
    return lc_fail_host_memory(s->error);
  s->png_init_io(s->png, s->file);
  s->png_set_user_limits(s->png, LC_MOST_PIXELS, LC_MOST_PIXELS);
  return true;
}

static unsigned char *row_of(const lc_picture *picture, int64_t y) {
  return picture->pixels + y * picture->width * picture->channels * picture->depth;
}

static bool decode(session *s, lc_picture *picture) {
  if (setjmp(s->escape)) return false;
  if (!begin(s, false)) return false;
  s->png_set_crc_action(s->png, CRC_ERROR_QUIT, CRC_ERROR_QUIT);
  s->png_read_info(s->png, s->info);
  picture->height = s->png_get_image_height(s->png, s->info);
  picture->width = s->png_get_image_width(s->png, s->info);
  /* libpng would now take memory for a row. */
  if (picture->height * picture->width > LC_MOST_PIXELS)
    return lc_allocate_picture(s->error, picture);
  s->png_set_expand(s->png);
  s->png_set_swap(s->png);
  int passes = s->png_set_interlace_handling(s->png);
  s->png_read_update_info(s->png, s->info);
  picture->channels = s->png_get_channels(s->png, s->info);
  picture->depth = s->png_get_bit_depth(s->png, s->info) / 8;
  if (!lc_allocate_picture(s->error, picture)) return false;
  for (int64_t i = 0; i < passes * picture->height; i++)
    s->png_read_row(s->png, row_of(picture, i % picture->height), NULL);
  s->png_read_end(s->png, NULL);
  return true;
}

bool lc_read_png(lc_error *error, FILE *file, lc_picture *picture) {
  session s = {.error = error, .file = file};
  if (!lc_open_library(error, &lc_png_library, &s)) return false;
  bool ok = decode(&s, picture);
  s.png_destroy_read_struct(&s.png, &s.info, NULL);
  current = NULL;
  return ok;
}

static bool encode(session *s, const lc_picture *picture) {
  static const int colour_types[] = {[1] = 0, [2] = 4, [3] = 2, [4] = 6};
  if (setjmp(s->escape)) return false;
  if (!begin(s, true)) return false;
  s->png_set_IHDR(s->png, s->info, (uint32_t)picture->width, (uint32_t)picture->height,
                  8 * picture->depth, colour_types[picture->channels], 0, 0, 0);
  s->png_write_info(s->png, s->info);
  s->png_set_swap(s->png);
  for (int64_t y = 0; y < picture->height; y++) s->png_write_row(s->png, row_of(picture, y));
  s->png_write_end(s->png, NULL);
  return true;
}

bool lc_write_png(lc_error *error, FILE *file, const lc_picture *picture) {
  session s = {.error = error, .file = file};
  if (!lc_open_library(error, &lc_png_library, &s)) return false;
  bool ok = encode(&s, picture);
  s.png_destroy_write_struct(&s.png, &s.info);
  current = NULL;
  return ok;
}
