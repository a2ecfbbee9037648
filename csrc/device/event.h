/* A mark in the work of all open devices, which a script can wait for without blocking. */
#ifndef LC_EVENT_H
#define LC_EVENT_H

#include "device/device.h"

typedef struct lc_event lc_event;

/* Starts all pending work first. */
lc_event *lc_event_new(lc_context *context);
bool lc_event_is_ready(lc_event *event);
/* A descriptor that is readable once the event is ready, or -1. It belongs to the event. */
int lc_event_descriptor(lc_event *event);
/* Reports what has gone wrong on the devices. */
bool lc_event_wait(lc_event *event);
/* Takes null too. */
void lc_event_close(lc_event *event);

void lc_close_idle_descriptors(lc_context *context);

#endif
