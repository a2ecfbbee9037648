#include "device/error_site.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LONGEST_MESSAGE 1000

typedef union {
  struct {
    unsigned cause : 4, name : 12,
        chunk : 16; /* places among the known texts, from 1; 0 is unknown */
    int32_t line;
  };
  int64_t number;
} error_site;

static int number_of(lc_callers *callers, const char *text, bool has_room) {
  for (int place = 0; place < callers->text_count; place++)
    if (strcmp(callers->texts[place], text) == 0) return place + 1;
  if (!has_room || callers->text_count == LC_MAX_TEXTS) return 0;
  snprintf(callers->texts[callers->text_count], sizeof *callers->texts, "%s", text);
  return ++callers->text_count;
}

/* Chunks leave room for the names of functions. */
static int number_of_chunk(lc_callers *callers, const char *chunk, int line) {
  int known = callers->text_count,
      number = line > 0 ? number_of(callers, chunk, callers->chunk_count < LC_MAX_CHUNKS) : 0;
  callers->chunk_count += callers->text_count - known;
  return number;
}

static const char *text_of(const lc_callers *callers, int number) {
  return number > 0 ? callers->texts[number - 1] : "?";
}

/* No line is negative, so the number is never 0. */
static int64_t pack(lc_cause cause, int name, int chunk, int line) {
  return (error_site){{cause, (unsigned)name, (unsigned)chunk, line + 1}}.number;
}

int64_t lc_error_site(lc_context *context, lc_cause cause, const char *name, const char *chunk,
                      int line) {
  lc_callers *callers = &context->callers;
  return pack(cause, number_of(callers, name, true), number_of_chunk(callers, chunk, line), line);
}

bool lc_intern_message(lc_context *context, const char *message, int64_t *number) {
  lc_callers *callers = &context->callers;
  size_t at = 0;
  while (at < callers->message_bytes &&
         strncmp(callers->messages + at, message, LONGEST_MESSAGE) != 0)
    at += strlen(callers->messages + at) + 1;
  *number = (int64_t)at;
  if (at < callers->message_bytes) return true;
  size_t size = (size_t)lc_min((int64_t)strlen(message), LONGEST_MESSAGE) + 1;
  char *larger = realloc(callers->messages, at + size);
  if (!larger) return lc_fail_host_memory(&context->error);
  snprintf(larger + at, size, "%s", message);
  callers->messages = larger;
  callers->message_bytes += size;
  return true;
}

void lc_note_caller(lc_context *context, const char *name, const char *chunk, int line) {
  lc_callers *callers = &context->callers;
  callers->name = number_of(callers, name, true);
  callers->chunk = number_of_chunk(callers, chunk, line);
  callers->line = line;
  callers->cause = LC_BAD_INDEX;
}

lc_index_check lc_index_check_for(lc_device *device, int64_t bound) {
  const lc_callers *callers = &device->context->callers;
  device->unchecked = true;
  int64_t call = pack((lc_cause)callers->cause, callers->name, callers->chunk, callers->line);
  return (lc_index_check){&device->staging->fault, call, bound};
}

bool lc_check_no_fault(lc_device *device) {
  lc_fault fault = device->staging->fault;
  device->unchecked = false;
  if (fault.error_site == 0) return true;
  device->staging->fault.error_site = 0;
  error_site call = {.number = fault.error_site};
  const lc_callers *callers = &device->context->callers;
  lc_text place = {""};
  if (call.line > 1)
    snprintf(place.text, sizeof place.text, " at %s:%d", text_of(callers, call.chunk),
             call.line - 1);
#define FORMAT(id, name, format) format,
  static const char *const formats[] = {LC_CAUSES(FORMAT)};
  if (call.cause == LC_BAD_POSITION && fault.index > fault.bound) fault.index -= fault.bound;
  lc_text what;
  snprintf(what.text, sizeof what.text, formats[call.cause], fault.index, fault.bound);
  return lc_fail(lc_error_of(device), "%s in '%s'%s",
                 call.cause == LC_RAISED ? callers->messages + fault.index : what.text,
                 text_of(callers, call.name), place.text);
}
