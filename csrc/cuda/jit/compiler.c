#include "cuda/jit/compiler.h"

#include <poll.h>

#include "cuda/jit/cache_key.h"
#include "cuda/jit/codegen.h"
#include "cuda/jit/disk_cache.h"

#define MILLISECONDS_BETWEEN_LOOKS 20

static bool find_on_disk(const lc_request *request, lc_bytes *reply) {
  lc_bytes encoded = {0}, key = {0};
  bool found = lc_encode_request(request, &encoded) && lc_cache_key(request, encoded, &key) &&
               lc_disk_cache_find(key, reply);
  free(encoded.data);
  free(key.data);
  return found;
}

static bool take_reply(lc_error *error, lc_bytes reply, lc_binary *binary) {
  bool ok = lc_decode_reply(error, reply, binary);
  free(reply.data);
  return ok;
}

/* A worker that has died already is found out when its reply is wanted. */
static bool start(lc_error *error, const lc_request *request, lc_worker_process *worker) {
  lc_bytes encoded = {0};
  bool ok = (lc_encode_request(request, &encoded) || lc_fail_host_memory(error)) &&
            lc_spawn_worker(error, worker);
  if (ok) lc_send_bytes(worker->socket, encoded);
  free(encoded.data);
  return ok;
}

static bool replies_within(const lc_worker_process *worker, int milliseconds) {
  return poll(&(struct pollfd){worker->socket, POLLIN}, 1, milliseconds) > 0;
}

bool lc_has_replied(const lc_worker_process *worker) { return replies_within(worker, 0); }

bool lc_finish_compiling(lc_error *error, lc_worker_process *worker, lc_binary *binary) {
  lc_bytes reply = {0};
  bool ok =
      lc_receive_bytes(worker->socket, &reply)
          ? lc_decode_reply(error, reply, binary)
          : lc_fail(error, "cannot compile the kernel: NVRTC's process crashed or was killed");
  lc_release_worker(worker);
  free(reply.data);
  return ok;
}

static bool compile(lc_error *error, const lc_interrupt *interrupt, const lc_request *request,
                    lc_binary *binary) {
  lc_worker_process worker;
  lc_bytes reply;
  if (find_on_disk(request, &reply)) return take_reply(error, reply, binary);
  if (!start(error, request, &worker)) return false;
  while (!replies_within(&worker, MILLISECONDS_BETWEEN_LOOKS)) {
    if (!interrupt || !interrupt->is_due(interrupt->argument, true)) continue;
    lc_release_worker(&worker);
    return lc_fail_interrupted(error);
  }
  return lc_finish_compiling(error, &worker, binary);
}

bool lc_find_nvrtc(lc_error *error, lc_text *version) {
  lc_binary reply = {0};
  bool found = compile(error, NULL, &(lc_request){LC_ASK_VERSION, 0, {""}}, &reply);
  if (found) snprintf(version->text, sizeof version->text, "%s", reply.symbols);
  lc_binary_close(&reply);
  return found;
}

bool lc_compile_source(lc_error *error, const lc_interrupt *interrupt, int capability,
                       const lc_source *source, lc_binary *binary) {
  binary->capability = capability;
  return compile(error, interrupt, &(lc_request){LC_ASK_MODULE, capability, *source}, binary);
}

/* The caller frees its text. */
static bool request_for(lc_error *error, int capability, const lc_program_key *key,
                        lc_request *request) {
  static const char *const flags[] = {"--fmad=false"};
  lc_bytes text = {0};
  FILE *stream = open_memstream(&text.data, &text.size);
  if (stream) lc_generate_source(stream, key);
  bool ok = (stream && lc_end_bytes(stream, &text)) || lc_fail_host_memory(error);
  *request = (lc_request){lc_is_transcendental(key) ? LC_ASK_MATCHING_IMAGE : LC_ASK_IMAGE,
                          capability,
                          {text.data, flags, NULL, 1}};
  return ok;
}

bool lc_find_compiled(lc_error *error, int capability, const lc_program_key *key,
                      lc_binary *binary) {
  lc_request request;
  lc_bytes reply;
  bool found = request_for(error, capability, key, &request) && find_on_disk(&request, &reply) &&
               take_reply(error, reply, binary);
  free((char *)request.source.text);
  return found;
}

bool lc_start_compiling(lc_error *error, int capability, const lc_program_key *key,
                        lc_worker_process *worker) {
  lc_request request;
  bool ok = request_for(error, capability, key, &request) && start(error, &request, worker);
  free((char *)request.source.text);
  return ok;
}
