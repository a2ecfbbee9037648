#include "device/profiler.h"

#include <stdio.h>
#include <string.h>

#include "device/bytes_moved.h"

static int *slot_for(const lc_profiler *self, const char *source, int length, int number) {
  for (uint32_t hash = (uint32_t)number * 2654435761u + (uint32_t)length;; hash++) {
    int *slot = &self->table[hash & (2 * (uint32_t)self->room - 1)];
    const lc_line_costs *found = *slot ? &self->lines[*slot - 1] : NULL;
    if (!found || (found->number == number && found->source_length == length &&
                   memcmp(found->where, source, (size_t)length) == 0))
      return slot;
  }
}

static bool grow(lc_profiler *self) {
  size_t room = self->room ? 2 * (size_t)self->room : 64;
  lc_line_costs *lines = realloc(self->lines, room * sizeof *lines);
  if (lines) self->lines = lines;
  int *table = lines ? calloc(2 * room, sizeof *table) : NULL;
  if (!table) return false;
  free(self->table);
  self->table = table;
  self->room = (int)room;
  for (int i = 0; i < self->count; i++)
    *slot_for(self, lines[i].where, lines[i].source_length, lines[i].number) = i + 1;
  return true;
}

static void note_waits(lc_context *context) {
  lc_profiler *self = context->profiler;
  int64_t waits = lc_count_waits(context);
  self->lines[self->line].waits += waits - self->waits;
  self->waits = waits;
}

void lc_profile_line(lc_context *context, const char *source, int number) {
  lc_profiler *self = context->profiler;
  if (self->count > 0) note_waits(context);
  if (self->count == self->room && !grow(self)) return;
  int length = (int)strnlen(source, LC_SITE_BYTES - sizeof ":2147483647");
  int *slot = slot_for(self, source, length, number);
  if (!*slot) {
    lc_line_costs *costs = &self->lines[self->count];
    *costs = (lc_line_costs){.number = number, .source_length = length};
    if (number) snprintf(costs->where, sizeof costs->where, "%.*s:%d", length, source, number);
    *slot = ++self->count;
  }
  context->line = self->line = *slot - 1;
}

bool lc_start_profiler(lc_context *context) {
  if (context->profiler) return lc_fail(&context->error, "a profile is being taken already");
  lc_profiler *self = lc_new(&context->error, 1, sizeof *self);
  if (!self) return false;
  if (!grow(self)) return lc_close_profiler(self), lc_fail_host_memory(&context->error);
  self->waits = lc_count_waits(context);
  context->profiler = self;
  lc_profile_line(context, "", 0);
  return true;
}

static void drop(lc_device *device, void *timestamp) {
  if (timestamp) device->backend->drop_timestamp(device->self, timestamp);
}

/* Waits for it. */
static void read_oldest(lc_profiler *self) {
  lc_timed_command oldest = self->timed[self->oldest++ % LC_TIMED_COMMANDS];
  lc_device *device = oldest.device;
  self->lines[oldest.line].seconds += device->backend->seconds_between(
      device->self, oldest.start ? oldest.start : self->last_end, oldest.end);
  drop(device, oldest.start);
  drop(self->last_device, self->last_end);
  self->last_end = oldest.end;
  self->last_device = device;
}

void lc_read_times(lc_device *device) {
  lc_profiler *self = device->context->profiler;
  while (self && self->oldest < self->newest &&
         self->timed[self->oldest % LC_TIMED_COMMANDS].device == device)
    read_oldest(self);
}

/* Where the device is still busy with the last command, that one's end is this one's start. */
static bool submit_timed(lc_profiler *self, lc_device *device, const lc_command *command,
                         int line) {
  const lc_backend *backend = device->backend;
  if (self->newest - self->oldest == LC_TIMED_COMMANDS) read_oldest(self);
  lc_timed_command *last = &self->timed[(self->newest + LC_TIMED_COMMANDS - 1) % LC_TIMED_COMMANDS];
  bool follows = self->newest > self->oldest && last->device == device &&
                 !backend->has_passed(device->self, last->end);
  void *start = follows ? NULL : backend->timestamp(device->self), *end = NULL;
  if (backend->name_work) backend->name_work(self->lines[line].where);
  bool ok = (follows || start) && backend->submit(device->self, command);
  if (ok) end = backend->timestamp(device->self);
  if (backend->name_work) backend->name_work(NULL);
  if (end)
    self->timed[self->newest++ % LC_TIMED_COMMANDS] = (lc_timed_command){device, start, end, line};
  else drop(device, start);
  return ok;
}

bool lc_submit_profiled(lc_device *device, const lc_command *command) {
  lc_profiler *self = device->context->profiler;
  const lc_backend *backend = device->backend;
  if (command->kind == LC_FENCE || command->kind == LC_SIGNAL)
    return backend->submit(device->self, command);
  int line = device->context->line < self->count ? device->context->line : 0;
  int64_t launches = device->env.launches;
  double start = lc_seconds();
  bool ok = backend->timestamp ? submit_timed(self, device, command, line)
                               : backend->submit(device->self, command);
  if (!backend->timestamp) self->lines[line].seconds += lc_seconds() - start;
  self->lines[line].launches += device->env.launches - launches;
  self->lines[line].bytes += lc_traffic(command);
  return ok;
}

lc_profiler *lc_stop_profiler(lc_context *context) {
  lc_profiler *self = context->profiler;
  if (!self) return NULL;
  note_waits(context);
  while (self->oldest < self->newest) read_oldest(self);
  drop(self->last_device, self->last_end);
  context->profiler = NULL;
  context->line = 0;
  return self;
}

void lc_close_profiler(lc_profiler *self) {
  if (!self) return;
  free(self->lines);
  free(self->table);
  free(self);
}
