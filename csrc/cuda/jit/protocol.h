/* What the module and a worker process say to each other: one request, and one reply. */
#ifndef LC_PROTOCOL_H
#define LC_PROTOCOL_H

#include <stdio.h>

#include "device/backend.h"

#define LC_WORKER_SOCKET 3

/* The holder frees `data`, which has a zero byte after its end. */
typedef struct {
  char *data;
  size_t size;
} lc_bytes;

/* Closes a stream from open_memstream. If writing to it failed, the bytes are dropped. */
bool lc_end_bytes(FILE *stream, lc_bytes *bytes);

typedef enum {
  LC_ASK_VERSION,
  LC_ASK_IMAGE,
  LC_ASK_MATCHING_IMAGE, /* only from the build's own version of NVRTC, which rounds as it does */
  LC_ASK_MODULE          /* an image and its symbols */
} lc_request_kind;

typedef struct {
  lc_request_kind kind;
  int capability;
  lc_source source;
} lc_request;

/* These fail only for want of memory. A request is a run of strings, each with its zero byte. */
bool lc_encode_request(const lc_request *request, lc_bytes *bytes);
/* A reply has a text, which is why it failed if there is no image. */
bool lc_encode_reply(const char *text, lc_bytes image, lc_bytes *bytes);

/* The request points into the bytes, and its `flags` are to be freed. Fails for another build's. */
bool lc_decode_request(lc_error *error, lc_bytes bytes, lc_request *request);
/* Reports a failed compilation. The caller closes the binary either way. */
bool lc_decode_reply(lc_error *error, lc_bytes bytes, lc_binary *binary);

bool lc_send_bytes(int socket, lc_bytes bytes);
bool lc_receive_bytes(int socket, lc_bytes *bytes);

#endif
