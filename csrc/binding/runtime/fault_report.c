#include "binding/runtime/fault_report.h"

#include <stdio.h>
#include <unistd.h>

#include "device/error_site.h"
#include "device/queue.h"

/* Unlike atexit's, a handler of this kind can be taken back, by running it early. */
// NOLINTBEGIN(bugprone-reserved-identifier): the C++ ABI chooses these names.
int __cxa_atexit(void (*handler)(void *), void *argument, void *key);
void __cxa_finalize(void *key);
// NOLINTEND(bugprone-reserved-identifier)

/* At exit, another thread's state may be in use, and a forked child's is its parent's. */
static void report(void *argument) {
  lc_state *state = argument;
  lc_context *context = &state->context;
  if (state->indexer.process != getpid() ||
      !(state->closed || pthread_equal(state->indexer.thread, pthread_self())))
    return;
  context->recording = NULL;
  for (lc_device *device = context->devices; device; device = device->next)
    if (device->unchecked && !lc_wait(device)) lc_print_unreported(context->error.message);
}

void lc_watch_faults(lc_state *state) {
  state->indexer.thread = pthread_self();
  if (!state->indexer.process && __cxa_atexit(report, state, state) == 0)
    state->indexer.process = getpid();
}

void lc_watch_indices(lc_frame *frame) {
  lc_state *state = frame->state;
  lua_Debug level;
  bool found = lc_find_caller(frame, &level);
  lc_note_caller(frame->context,
                 (state->nesting.outer ? state->nesting.outer : frame)->function->name,
                 found ? level.short_src : "", found ? level.currentline : 0);
  lc_watch_faults(state);
}

void lc_report_pending_faults(lc_state *state) {
  if (state->indexer.process) __cxa_finalize(state);
}
