#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "io/picture.h"

#define LARGEST_FILE (1 << 30)

// clang-format off
#define FUNCTIONS(X) \
  X(tjInitDecompress, void *, (void)) \
  X(tjInitCompress, void *, (void)) \
  X(tjDestroy, int, (void *)) \
  X(tjFree, void, (unsigned char *)) \
  X(tjGetErrorStr2, char *, (void *)) \
  X(tjDecompressHeader3, int, (void *, const unsigned char *, unsigned long, int *, int *, int *, int *)) \
  X(tjDecompress2, int, (void *, const unsigned char *, unsigned long, unsigned char *, int, int, int, int, int)) \
  X(tjCompress2, int, (void *, const unsigned char *, int, int, int, int, unsigned char **, unsigned long *, int, int, int))
// clang-format on

/* From turbojpeg.h, which need not be installed. */
enum { TJPF_RGB = 0, TJPF_GRAY = 6, TJPF_CMYK = 11 };
enum { TJCS_GRAY = 2, TJCS_CMYK = 3, TJCS_YCCK = 4 };
enum { TJSAMP_444 = 0, TJSAMP_420 = 2, TJSAMP_GRAY = 3 };
enum { TJFLAG_ACCURATEDCT = 4096, TJFLAG_LIMITSCANS = 32768 };

typedef struct {
  FUNCTIONS(LC_DECLARE_TYPED_FUNCTION)
  void *handle;
} session;

const lc_library lc_jpeg_library = {"libjpeg-turbo",
                                    "its TurboJPEG library, which Debian calls libturbojpeg0",
                                    {"libturbojpeg.so.0"},
                                    LC_TYPED_FUNCTION_NAMES(FUNCTIONS)};

static bool check(lc_error *error, const session *s, int status) {
  return status == 0 || lc_fail(error, "%s", s->tjGetErrorStr2(s->handle));
}

static int format_of(const lc_picture *picture) {
  return picture->has_inks ? TJPF_CMYK : picture->channels == 1 ? TJPF_GRAY : TJPF_RGB;
}

/* Whether the marker of the end comes after that of the first scan. */
static bool is_whole(const unsigned char *bytes, size_t size) {
  size_t at = 2;
  while (at + 3 < size && !(bytes[at] == 0xFF && bytes[at + 1] == 0xDA))
    at += bytes[at] == 0xFF && bytes[at + 1] % 0xFF ? 2 + (bytes[at + 2] << 8 | bytes[at + 3]) : 1;
  while (at + 1 < size && !(bytes[at] == 0xFF && bytes[at + 1] == 0xD9)) at++;
  return at + 1 < size;
}

/* To libjpeg, a file that is cut short or damaged is only worth a warning, and it tells only of the
   first. These few come from cameras, whose pictures are whole. */
static bool check_decoding(lc_error *error, const session *s, int status,
                           const unsigned char *bytes, size_t size) {
  static const char *const harmless[] = {"extraneous bytes before marker", "Invalid SOS parameters",
                                         "unknown JFIF revision"};
  for (size_t i = 0; status && i < sizeof harmless / sizeof *harmless; i++)
    if (strstr(s->tjGetErrorStr2(s->handle), harmless[i]))
      return is_whole(bytes, size) || lc_fail(error, "it is cut short");
  return check(error, s, status);
}

static bool decode(lc_error *error, const session *s, const unsigned char *bytes, size_t size,
                   lc_picture *picture) {
  int width = 0, height = 0, sampling, colours = 0;
  int status = s->tjDecompressHeader3(s->handle, bytes, size, &width, &height, &sampling, &colours);
  if (!check_decoding(error, s, status, bytes, size)) return false;
  bool has_inks = colours == TJCS_CMYK || colours == TJCS_YCCK;
  *picture = (lc_picture){height, width, has_inks ? 4 : colours == TJCS_GRAY ? 1 : 3, 1, has_inks};
  if (width <= 0) return lc_fail(error, "it has no picture");
  if (!lc_allocate_picture(error, picture)) return false;
  status = s->tjDecompress2(s->handle, bytes, size, picture->pixels, width, 0, height,
                            format_of(picture), TJFLAG_ACCURATEDCT | TJFLAG_LIMITSCANS);
  return check_decoding(error, s, status, bytes, size);
}

bool lc_read_jpeg(lc_error *error, FILE *file, lc_picture *picture) {
  session s;
  struct stat status;
  if (!lc_open_library(error, &lc_jpeg_library, &s)) return false;
  if (fstat(fileno(file), &status) != 0) return lc_fail(error, "%s", strerror(errno));
  if (status.st_size > LARGEST_FILE)
    return lc_fail(error, "it is longer than %d bytes", LARGEST_FILE);
  unsigned char *bytes = malloc((size_t)status.st_size + 1);
  s.handle = s.tjInitDecompress();
  size_t size = bytes ? fread(bytes, 1, (size_t)status.st_size, file) : 0;
  bool ok =
      bytes && s.handle ? decode(error, &s, bytes, size, picture) : lc_fail_host_memory(error);
  if (s.handle) s.tjDestroy(s.handle);
  free(bytes);
  return ok;
}

bool lc_write_jpeg(lc_error *error, FILE *file, const lc_picture *picture, int quality) {
  session s;
  if (!lc_open_library(error, &lc_jpeg_library, &s)) return false;
  if (!(s.handle = s.tjInitCompress())) return lc_fail_host_memory(error);
  unsigned char *bytes = NULL;
  unsigned long size = 0;
  int sampling = picture->channels == 1 ? TJSAMP_GRAY : quality >= 90 ? TJSAMP_444 : TJSAMP_420;
  bool ok = check(error, &s,
                  s.tjCompress2(s.handle, picture->pixels, (int)picture->width, 0,
                                (int)picture->height, format_of(picture), &bytes, &size, sampling,
                                quality, TJFLAG_ACCURATEDCT)) &&
            (fwrite(bytes, 1, size, file) == size || lc_fail(error, "%s", strerror(errno)));
  s.tjFree(bytes);
  s.tjDestroy(s.handle);
  return ok;
}
