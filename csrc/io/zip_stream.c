#include "io/zip_stream.h"

#include <dlfcn.h>
#include <errno.h>
#include <stddef.h>
#include <string.h>

enum { Z_OK = 0, Z_STREAM_END = 1, Z_MEM_ERROR = -4, Z_BUF_ERROR = -5 };
enum { Z_NO_FLUSH = 0, Z_FINISH = 4 };
enum { USUAL_LEVEL = -1, DEFLATE = 8, RAW_WINDOW = -15, USUAL_MEMORY = 8, USUAL_STRATEGY = 0 };

#define FIND(Type, library, name) __extension__(Type) dlsym(library, name)
typedef int (*inflate_starter)(lc_z_stream *, int, const char *, int);
typedef int (*deflate_starter)(lc_z_stream *, int, int, int, int, int, const char *, int);

static void *open_zlib(void) { return dlopen("libz.so.1", RTLD_LAZY); }

const char *lc_zlib_problem(void) {
  return open_zlib() ? NULL : "zlib (libz.so.1) was not found; install it, as zlib1g on Debian";
}

static bool fail(lc_packing *packing, const char *failure) {
  if (!packing->failure) packing->failure = failure;
  return false;
}

static bool start_zlib(lc_packing *packing) {
  void *library = open_zlib();
  if (!library) return fail(packing, lc_zlib_problem());
  packing->crc32 = FIND(__typeof__(packing->crc32), library, "crc32");
  if (packing->method == LC_STORED) return true;
  lc_z_stream *stream = &packing->stream;
  int status = packing->writes ? (FIND(deflate_starter, library, "deflateInit2_"))(
                                     stream, USUAL_LEVEL, DEFLATE, RAW_WINDOW, USUAL_MEMORY,
                                     USUAL_STRATEGY, "1", sizeof *stream)
                               : (FIND(inflate_starter, library, "inflateInit2_"))(
                                     stream, RAW_WINDOW, "1", sizeof *stream);
  if (status != Z_OK) return fail(packing, "zlib does not start, perhaps for want of memory");
  packing->step = FIND(__typeof__(packing->step), library, packing->writes ? "deflate" : "inflate");
  packing->end =
      FIND(__typeof__(packing->end), library, packing->writes ? "deflateEnd" : "inflateEnd");
  return true;
}

bool lc_open_packing(lc_packing *packing, FILE *file, int64_t position, lc_method method,
                     bool writes) {
  memset(packing, 0, offsetof(lc_packing, buffer));
  packing->file = file;
  packing->method = method;
  packing->writes = writes;
  if (fseek(file, (long)position, SEEK_SET) != 0) return fail(packing, strerror(errno));
  return method == LC_BARE || start_zlib(packing);
}

void lc_close_packing(lc_packing *packing) {
  if (packing->end) packing->end(&packing->stream);
}

static bool read_bytes(lc_packing *packing, void *to, int64_t bytes) {
  if (bytes > packing->packed) return fail(packing, "truncated");
  packing->packed -= bytes;
  return fread(to, 1, (size_t)bytes, packing->file) == (size_t)bytes ||
         fail(packing, ferror(packing->file) ? strerror(errno) : "truncated");
}

/* Stops early only at the end of the stream. */
static bool inflate_bytes(lc_packing *packing, void *to, int64_t bytes) {
  lc_z_stream *stream = &packing->stream;
  stream->next_out = to;
  stream->avail_out = (unsigned)bytes;
  while (stream->avail_out > 0 && !packing->ended) {
    if (stream->avail_in == 0) {
      int64_t room = sizeof packing->buffer,
              count = packing->packed < room ? packing->packed : room;
      if (!read_bytes(packing, packing->buffer, count)) return false;
      stream->next_in = packing->buffer;
      stream->avail_in = (unsigned)count;
    }
    int status = packing->step(stream, Z_NO_FLUSH);
    packing->ended = status == Z_STREAM_END;
    if (status != Z_OK && !packing->ended)
      return fail(packing, status == Z_BUF_ERROR   ? "truncated"
                           : status == Z_MEM_ERROR ? "not enough memory"
                                                   : "its compressed data is damaged");
  }
  return true;
}

static void add_to_sum(lc_packing *packing, const void *piece, int64_t bytes) {
  if (packing->method != LC_BARE && bytes > 0)
    packing->sum = (uint32_t)packing->crc32(packing->sum, piece, (unsigned)bytes);
}

bool lc_unpack(lc_packing *packing, void *piece, int64_t bytes) {
  bool ok = !packing->failure && (packing->method != LC_DEFLATED
                                      ? read_bytes(packing, piece, bytes)
                                      : inflate_bytes(packing, piece, bytes) &&
                                            (packing->stream.avail_out == 0 ||
                                             fail(packing, "it is shorter than its header says")));
  if (ok) add_to_sum(packing, piece, bytes);
  return ok;
}

bool lc_finish_unpacking(lc_packing *packing, uint32_t sum) {
  unsigned char surplus;
  if (packing->failure || packing->method == LC_BARE) return !packing->failure;
  if (packing->method == LC_DEFLATED && !inflate_bytes(packing, &surplus, 1)) return false;
  packing->stream.next_out = NULL;
  if (packing->method == LC_DEFLATED && packing->stream.avail_out == 0)
    return fail(packing, "it is longer than its header says");
  return packing->sum == sum || fail(packing, "its checksum is wrong");
}

static bool write_bytes(lc_packing *packing, const void *from, size_t bytes) {
  packing->packed += (int64_t)bytes;
  return bytes == 0 || fwrite(from, 1, bytes, packing->file) == bytes ||
         fail(packing, strerror(errno));
}

bool lc_pack_bytes(lc_packing *packing, const void *piece, int64_t bytes, bool last) {
  lc_z_stream *stream = &packing->stream;
  if (packing->failure) return false;
  add_to_sum(packing, piece, bytes);
  if (packing->method != LC_DEFLATED) return write_bytes(packing, piece, (size_t)bytes);
  stream->next_in = piece;
  stream->avail_in = (unsigned)bytes;
  do {
    stream->next_out = packing->buffer;
    stream->avail_out = sizeof packing->buffer;
    packing->step(stream, last ? Z_FINISH : Z_NO_FLUSH);
    if (!write_bytes(packing, packing->buffer, sizeof packing->buffer - stream->avail_out))
      return false;
  } while (stream->avail_out == 0);
  return true;
}
