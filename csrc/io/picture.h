/* PNG by libpng and JPEG by libjpeg-turbo, which are opened on first use. */
#ifndef LC_PICTURE_H
#define LC_PICTURE_H

#include <stdint.h>
#include <stdio.h>

#include "base/dynamic_library.h"

#define LC_MOST_PIXELS (1 << 28)

extern const lc_library lc_png_library, lc_jpeg_library;

typedef struct {
  int64_t height, width;
  int channels, depth; /* in bytes */
  bool has_inks;       /* the channels are CMYK, with 255 for none */
  unsigned char *pixels;
} lc_picture;

/* Refuses one that is too large. */
bool lc_allocate_picture(lc_error *error, lc_picture *picture);

/* These begin where the file stands. The caller frees the pixels, even after a failure. */
bool lc_read_png(lc_error *error, FILE *file, lc_picture *picture);
bool lc_read_jpeg(lc_error *error, FILE *file, lc_picture *picture);
bool lc_write_png(lc_error *error, FILE *file, const lc_picture *picture);
bool lc_write_jpeg(lc_error *error, FILE *file, const lc_picture *picture, int quality);

#endif
