#include "device/event.h"

#include <errno.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "device/queue.h"

/* Devices reach it on threads of their own, so it lasts until they have, even if it was closed. */
struct lc_event {
  lc_context *context;
  pthread_mutex_t lock; /* over the rest */
  pthread_cond_t reached;
  int devices_behind, descriptor;
  bool is_closed;
};

/* Unlocks it, and frees it if both the script and the devices are done with it. */
static void let_go(lc_event *event) {
  bool is_unused = event->is_closed && event->devices_behind == 0;
  pthread_mutex_unlock(&event->lock);
  if (!is_unused) return;
  pthread_mutex_destroy(&event->lock);
  pthread_cond_destroy(&event->reached);
  free(event);
}

static void add_devices(lc_event *event, int count) {
  pthread_mutex_lock(&event->lock);
  event->devices_behind += count;
  pthread_mutex_unlock(&event->lock);
}

static void arrive(void *argument) {
  lc_event *event = argument;
  pthread_mutex_lock(&event->lock);
  if (--event->devices_behind == 0) {
    pthread_cond_signal(&event->reached);
    if (event->descriptor >= 0) eventfd_write(event->descriptor, 1);
  }
  let_go(event);
}

static bool mark(lc_event *event, lc_device *device) {
  lc_command signal = {.kind = LC_SIGNAL, .as.signal = {arrive, event}};
  if (!lc_start_work(device)) return false;
  add_devices(event, 1);
  bool ok = device->backend->submit(device->self, &signal);
  if (!ok) add_devices(event, -1);
  return ok;
}

lc_event *lc_event_new(lc_context *context) {
  lc_event *event = lc_check_not_recording(context, "mark an event")
                        ? lc_new(&context->error, 1, sizeof *event)
                        : NULL;
  if (!event) return NULL;
  *event = (lc_event){context, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, 0, -1};
  for (lc_device *device = context->devices; device; device = device->next) {
    if (mark(event, device)) continue;
    lc_event_close(event);
    return NULL;
  }
  return event;
}

bool lc_event_is_ready(lc_event *event) {
  pthread_mutex_lock(&event->lock);
  bool is_ready = event->devices_behind == 0;
  pthread_mutex_unlock(&event->lock);
  return is_ready;
}

void lc_close_idle_descriptors(lc_context *context) {
  for (int *count = &context->idle_descriptors.count; *count > 0;)
    close(context->idle_descriptors.numbers[--*count]);
}

/* cqueues goes wrong if a descriptor that it has just reported is closed, so the latest are
   kept. */
static void keep_descriptor(lc_context *context, int descriptor) {
  int *idle = context->idle_descriptors.numbers, *count = &context->idle_descriptors.count;
  if (*count == LC_IDLE_DESCRIPTORS) {
    close(idle[0]);
    memmove(idle, idle + 1, (size_t)-- * count * sizeof *idle);
  }
  idle[(*count)++] = descriptor;
}

/* A forked child must not use its parent's. */
static int take_descriptor(lc_context *context) {
  if (context->idle_descriptors.process != getpid()) lc_close_idle_descriptors(context);
  context->idle_descriptors.process = getpid();
  if (context->idle_descriptors.count == 0) return eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
  int descriptor = context->idle_descriptors.numbers[--context->idle_descriptors.count];
  eventfd_read(descriptor, &(eventfd_t){0});
  return descriptor;
}

int lc_event_descriptor(lc_event *event) {
  if (event->descriptor >= 0) return event->descriptor;
  int descriptor = take_descriptor(event->context);
  if (descriptor < 0) { /* collecting dropped events may help */
    lc_fail_memory(&event->context->error, "cannot open a descriptor: %s", strerror(errno));
    return -1;
  }
  pthread_mutex_lock(&event->lock);
  event->descriptor = descriptor;
  if (event->devices_behind == 0) eventfd_write(descriptor, 1);
  pthread_mutex_unlock(&event->lock);
  return descriptor;
}

bool lc_event_wait(lc_event *event) {
  lc_context *context = event->context;
  bool ok = lc_check_not_recording(context, "wait");
  for (lc_device *device = context->devices; ok && device; device = device->next)
    ok = lc_check_usable(device);
  if (!ok) return false;
  pthread_mutex_lock(&event->lock);
  while (event->devices_behind > 0) pthread_cond_wait(&event->reached, &event->lock);
  pthread_mutex_unlock(&event->lock);
  for (lc_device *device = context->devices; ok && device; device = device->next)
    ok = lc_check_so_far(device);
  return ok;
}

void lc_event_close(lc_event *event) {
  if (!event) return;
  pthread_mutex_lock(&event->lock);
  if (event->descriptor >= 0) keep_descriptor(event->context, event->descriptor);
  event->descriptor = -1;
  event->is_closed = true;
  let_go(event);
}
