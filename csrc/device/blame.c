#include "device/blame.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

typedef union {
  struct {
    uint16_t kind, chunk; /* chunks count from 1; 0 is unknown */
    int32_t line;
  };
  int64_t number;
} culprit;

void lc_note_caller(lc_context *context, const char *chunk, int line) {
  lc_callers *callers = &context->callers;
  int place = 0;
  while (place < callers->chunk_count && strcmp(callers->chunks[place], chunk) != 0) place++;
  if (place == callers->chunk_count && place < LC_MAX_CHUNKS)
    snprintf(callers->chunks[callers->chunk_count++], sizeof *callers->chunks, "%s", chunk);
  callers->chunk = place < LC_MAX_CHUNKS && line > 0 ? place + 1 : 0;
  callers->line = line;
}

lc_index_check lc_index_check_for(lc_device *device, lc_command_kind kind, int64_t bound) {
  const lc_callers *callers = &device->context->callers;
  device->unchecked = true;
  culprit call = {{(uint16_t)kind, (uint16_t)callers->chunk, callers->line}};
  return (lc_index_check){&device->staging->fault, call.number, bound};
}

bool lc_check_no_fault(lc_device *device) {
  lc_fault fault = device->staging->fault;
  device->unchecked = false;
  if (fault.culprit == 0) return true;
  device->staging->fault.culprit = 0;
  culprit call = {.number = fault.culprit};
  lc_text place = {""};
  if (call.chunk > 0)
    snprintf(place.text, sizeof place.text, " at %s:%d",
             device->context->callers.chunks[call.chunk - 1], call.line);
  return lc_fail(lc_error_of(device), "index %" PRId64 " is out of range 1..%" PRId64 " in '%s'%s",
                 fault.index, fault.bound, call.kind == LC_TAKE ? "take" : "put", place.text);
}
