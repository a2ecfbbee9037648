#include "cuda/jit/protocol.h"

#include <errno.h>
#include <sys/socket.h>

bool lc_end_bytes(FILE *stream, lc_bytes *bytes) {
  bool failed = ferror(stream);
  if (fclose(stream) == 0 && !failed && bytes->data) return true;
  free(bytes->data);
  *bytes = (lc_bytes){0};
  return false;
}

/* The Makefile's LC_JIT_VERSION is a hash of the worker's sources and of the headers in it. */
bool lc_encode_request(const lc_request *request, lc_bytes *bytes) {
  const lc_source *source = &request->source;
  FILE *stream = open_memstream(&bytes->data, &bytes->size);
  if (!stream) return false;
  fprintf(stream, LC_JIT_VERSION " %d %d %d %d%c", (int)request->kind, request->capability,
          source->flag_count, source->name_count, 0);
  for (int i = 0; i < source->flag_count; i++) fprintf(stream, "%s%c", source->flags[i], 0);
  for (int i = 0; i < source->name_count; i++) fprintf(stream, "%s%c", source->names[i], 0);
  fputs(source->text, stream);
  return lc_end_bytes(stream, bytes);
}

bool lc_decode_request(lc_error *error, lc_bytes bytes, lc_request *request) {
  lc_source *source = &request->source;
  char *next = bytes.data + strlen(LC_JIT_VERSION);
  if (strncmp(bytes.data, LC_JIT_VERSION, strlen(LC_JIT_VERSION)) != 0)
    return lc_fail(error, "the module has been replaced since it was loaded; start again");
  request->kind = (lc_request_kind)strtol(next, &next, 10);
  request->capability = (int)strtol(next, &next, 10);
  source->flag_count = (int)strtol(next, &next, 10);
  source->name_count = (int)strtol(next, &next, 10);
  int count = source->flag_count + source->name_count;
  const char **strings = lc_new(error, (size_t)count, sizeof *strings);
  if (!strings) return false;
  for (int i = 0; i < count; i++) strings[i] = next += strlen(next) + 1;
  source->flags = strings;
  source->names = strings + source->flag_count;
  source->text = next + strlen(next) + 1;
  return true;
}

bool lc_encode_reply(const char *text, lc_bytes image, lc_bytes *bytes) {
  FILE *stream = open_memstream(&bytes->data, &bytes->size);
  if (!stream) return false;
  fwrite(text, 1, strlen(text) + 1, stream);
  if (image.data) fwrite(image.data, 1, image.size, stream);
  return lc_end_bytes(stream, bytes);
}

bool lc_decode_reply(lc_error *error, lc_bytes bytes, lc_binary *binary) {
  size_t text_size = strlen(bytes.data) + 1;
  if (text_size >= bytes.size) return lc_fail(error, "%s", bytes.data);
  if (!(binary->symbols = lc_new(error, text_size, 1)) ||
      !(binary->image = lc_new(error, bytes.size - text_size, 1)))
    return false;
  memcpy(binary->symbols, bytes.data, text_size);
  memcpy(binary->image, bytes.data + text_size, bytes.size - text_size);
  return true;
}

static bool transfer(int socket, char *data, size_t size, bool sends) {
  while (size > 0) {
    ssize_t done = sends ? send(socket, data, size, MSG_NOSIGNAL) : recv(socket, data, size, 0);
    if (done < 0 && errno == EINTR) continue;
    if (done <= 0) return false;
    data += done;
    size -= (size_t)done;
  }
  return true;
}

bool lc_send_bytes(int socket, lc_bytes bytes) {
  return transfer(socket, (char *)&bytes.size, sizeof bytes.size, true) &&
         transfer(socket, bytes.data, bytes.size, true);
}

bool lc_receive_bytes(int socket, lc_bytes *bytes) {
  return transfer(socket, (char *)&bytes->size, sizeof bytes->size, false) &&
         (bytes->data = calloc(bytes->size + 1, 1)) &&
         transfer(socket, bytes->data, bytes->size, false);
}
