#include "io/zip_stream.h"

#include <dlfcn.h>
#include <errno.h>
#include <stddef.h>
#include <string.h>

enum { Z_OK = 0, Z_STREAM_END = 1, Z_MEM_ERROR = -4, Z_BUF_ERROR = -5 };
enum { Z_NO_FLUSH = 0, Z_FINISH = 4 };
enum {
  DEFAULT_LEVEL = -1,
  DEFLATE = 8,
  RAW_WINDOW = -15,
  DEFAULT_MEMORY = 8,
  DEFAULT_STRATEGY = 0
};

#define FIND(Type, library, name) __extension__(Type) dlsym(library, name)
typedef int (*inflate_starter)(lc_z_stream *, int, const char *, int);
typedef int (*deflate_starter)(lc_z_stream *, int, int, int, int, int, const char *, int);

static void *open_zlib(void) { return dlopen("libz.so.1", RTLD_LAZY); }

const char *lc_zlib_problem(void) {
  return open_zlib() ? NULL : "zlib (libz.so.1) was not found; install it, as zlib1g on Debian";
}

static bool fail(lc_zip_stream *zip, const char *failure) {
  if (!zip->failure) zip->failure = failure;
  return false;
}

static bool start_zlib(lc_zip_stream *zip) {
  void *library = open_zlib();
  if (!library) return fail(zip, lc_zlib_problem());
  zip->crc32 = FIND(__typeof__(zip->crc32), library, "crc32");
  if (zip->method == LC_STORED) return true;
  lc_z_stream *stream = &zip->stream;
  int status = zip->writes ? (FIND(deflate_starter, library, "deflateInit2_"))(
                                 stream, DEFAULT_LEVEL, DEFLATE, RAW_WINDOW, DEFAULT_MEMORY,
                                 DEFAULT_STRATEGY, "1", sizeof *stream)
                           : (FIND(inflate_starter, library, "inflateInit2_"))(stream, RAW_WINDOW,
                                                                               "1", sizeof *stream);
  if (status != Z_OK) return fail(zip, "zlib does not start, perhaps for want of memory");
  zip->step = FIND(__typeof__(zip->step), library, zip->writes ? "deflate" : "inflate");
  zip->end = FIND(__typeof__(zip->end), library, zip->writes ? "deflateEnd" : "inflateEnd");
  return true;
}

bool lc_zip_open(lc_zip_stream *zip, FILE *file, int64_t position, lc_method method, bool writes) {
  memset(zip, 0, offsetof(lc_zip_stream, buffer));
  zip->file = file;
  zip->method = method;
  zip->writes = writes;
  if (fseek(file, (long)position, SEEK_SET) != 0) return fail(zip, strerror(errno));
  return method == LC_BARE || start_zlib(zip);
}

void lc_zip_close(lc_zip_stream *zip) {
  if (zip->end) zip->end(&zip->stream);
}

static bool read_bytes(lc_zip_stream *zip, void *to, int64_t bytes) {
  if (bytes > zip->packed) return fail(zip, "truncated");
  zip->packed -= bytes;
  return fread(to, 1, (size_t)bytes, zip->file) == (size_t)bytes ||
         fail(zip, ferror(zip->file) ? strerror(errno) : "truncated");
}

/* Stops early only at the end of the stream. */
static bool inflate_bytes(lc_zip_stream *zip, void *to, int64_t bytes) {
  lc_z_stream *stream = &zip->stream;
  stream->next_out = to;
  stream->avail_out = (unsigned)bytes;
  while (stream->avail_out > 0 && !zip->ended) {
    if (stream->avail_in == 0) {
      int64_t room = sizeof zip->buffer, count = zip->packed < room ? zip->packed : room;
      if (!read_bytes(zip, zip->buffer, count)) return false;
      stream->next_in = zip->buffer;
      stream->avail_in = (unsigned)count;
    }
    int status = zip->step(stream, Z_NO_FLUSH);
    zip->ended = status == Z_STREAM_END;
    if (status != Z_OK && !zip->ended)
      return fail(zip, status == Z_BUF_ERROR   ? "truncated"
                       : status == Z_MEM_ERROR ? "not enough memory"
                                               : "its compressed data is damaged");
  }
  return true;
}

static void add_to_sum(lc_zip_stream *zip, const void *piece, int64_t bytes) {
  if (zip->method != LC_BARE && bytes > 0)
    zip->sum = (uint32_t)zip->crc32(zip->sum, piece, (unsigned)bytes);
}

bool lc_zip_read(lc_zip_stream *zip, void *piece, int64_t bytes) {
  bool ok = !zip->failure &&
            (zip->method != LC_DEFLATED ? read_bytes(zip, piece, bytes)
                                        : inflate_bytes(zip, piece, bytes) &&
                                              (zip->stream.avail_out == 0 ||
                                               fail(zip, "it is shorter than its header says")));
  if (ok) add_to_sum(zip, piece, bytes);
  return ok;
}

bool lc_zip_finish_reading(lc_zip_stream *zip, uint32_t sum) {
  unsigned char surplus;
  if (zip->failure || zip->method == LC_BARE) return !zip->failure;
  if (zip->method == LC_DEFLATED && !inflate_bytes(zip, &surplus, 1)) return false;
  zip->stream.next_out = NULL;
  if (zip->method == LC_DEFLATED && zip->stream.avail_out == 0)
    return fail(zip, "it is longer than its header says");
  return zip->sum == sum || fail(zip, "its checksum is wrong");
}

static bool write_bytes(lc_zip_stream *zip, const void *from, size_t bytes) {
  zip->packed += (int64_t)bytes;
  return bytes == 0 || fwrite(from, 1, bytes, zip->file) == bytes || fail(zip, strerror(errno));
}

bool lc_zip_write(lc_zip_stream *zip, const void *piece, int64_t bytes, bool last) {
  lc_z_stream *stream = &zip->stream;
  if (zip->failure) return false;
  add_to_sum(zip, piece, bytes);
  if (zip->method != LC_DEFLATED) return write_bytes(zip, piece, (size_t)bytes);
  stream->next_in = piece;
  stream->avail_in = (unsigned)bytes;
  do {
    stream->next_out = zip->buffer;
    stream->avail_out = sizeof zip->buffer;
    zip->step(stream, last ? Z_FINISH : Z_NO_FLUSH);
    if (!write_bytes(zip, zip->buffer, sizeof zip->buffer - stream->avail_out)) return false;
  } while (stream->avail_out == 0);
  return true;
}
