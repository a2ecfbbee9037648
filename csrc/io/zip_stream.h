/* The bytes of one entry of a file, on their way in or out. Those of a zip archive are summed, and
   may be deflated; zlib does both, and is opened on first use. */
#ifndef LC_ZIP_STREAM_H
#define LC_ZIP_STREAM_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

typedef enum { LC_BARE, LC_STORED, LC_DEFLATED } lc_method;

/* z_stream, from zlib.h, which need not be installed. */
typedef struct {
  const unsigned char *next_in;
  unsigned avail_in;
  unsigned long total_in;
  unsigned char *next_out;
  unsigned avail_out;
  unsigned long total_out;
  const char *message;
  void *state, *allocate, *release, *opaque;
  int data_type;
  unsigned long adler, reserved;
} lc_z_stream;

typedef struct {
  FILE *file;
  lc_method method;
  bool writes, ended;
  const char *failure;
  int64_t packed; /* bytes of the file: left to read, or written */
  uint32_t sum;
  unsigned long (*crc32)(unsigned long, const unsigned char *, unsigned);
  int (*step)(lc_z_stream *, int), (*end)(lc_z_stream *);
  lc_z_stream stream;
  unsigned char buffer[1 << 15];
} lc_zip_stream;

/* Null if zlib is there, or else what to do about it. */
const char *lc_zlib_problem(void);

/* These return false once it has a `failure`. It has to be closed all the same. Pieces are under 4
   GiB. */
bool lc_zip_open(lc_zip_stream *zip, FILE *file, int64_t position, lc_method method, bool writes);
bool lc_zip_read(lc_zip_stream *zip, void *piece, int64_t bytes);
/* Checks that the entry ends here, and had this sum. */
bool lc_zip_finish_reading(lc_zip_stream *zip, uint32_t sum);
bool lc_zip_write(lc_zip_stream *zip, const void *piece, int64_t bytes, bool last);
void lc_zip_close(lc_zip_stream *zip);

#endif
