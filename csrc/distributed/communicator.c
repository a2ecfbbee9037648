#include "distributed/communicator.h"

#include <stdio.h>
#include <unistd.h>

#include "array/operand.h"
#include "device/context.h"
#include "device/queue.h"
#include "fusion/overwrite.h"
#include "fusion/window.h"
#include "ops/elementwise.h"

/* Unlike atexit's, a handler of this kind can be taken back, by running it early. */
// NOLINTBEGIN(bugprone-reserved-identifier): the C++ ABI chooses these names.
int __cxa_atexit(void (*handler)(void *), void *argument, void *key);
void __cxa_finalize(void *key);
// NOLINTEND(bugprone-reserved-identifier)

static bool has_messages(const lc_device *device, const lc_communicator *group) {
  return device->messages && device->messages->group == group;
}

/* Leaving waits until the last messages have gone. */
static void leave(lc_communicator *group, lc_context *context) {
  lc_error earlier = context->error;
  for (lc_device *device = context->devices; device; device = device->next)
    if (has_messages(device, group) && !lc_post_messages(device))
      lc_print_unreported(context->error.message);
  if (group->code) group->device->backend->leave_group(group->device->self, group->code);
  group->code = NULL;
  context->error = earlier;
}

/* Another thread's state may be in use, and a forked child's is its parent's. */
static void leave_at_exit(void *argument) {
  lc_communicator *group = argument;
  if (group->process == getpid() && pthread_equal(group->thread, pthread_self()))
    leave(group, group->device->context);
}

/* Handlers run newest first, so this one comes before those of CUDA and NCCL. */
static bool watch_for_exit(lc_communicator *group, lc_error *error) {
  if (__cxa_atexit(leave_at_exit, group, group) != 0)
    return lc_fail(error, "cannot register the communicator for exit");
  group->process = getpid();
  group->thread = pthread_self();
  return true;
}

bool lc_group_join(lc_communicator *group, lc_context *context, const lc_rendezvous *where) {
  lc_membership *member = &group->member;
  lc_error *error = &context->error, why;
  const lc_backend *backend = lc_current_backend(context);
  int given = member->local_rank, count = backend->count(&why);
  if (!backend->join || count == 0)
    return lc_fail(error, "a group of %d needs a GPU in each process, but %s", member->size,
                   count ? "the current device is the CPU" : why.message);
  if (!backend->name_group(error, member) || !lc_rendezvous_join(error, where, member))
    return false;
  if (given >= 0) member->local_rank = given;
  /* A launcher may show each process only its own GPU. */
  group->device = lc_open_device(context, backend, member->local_rank % count);
  group->code = group->device ? backend->join(group->device->self, member) : NULL;
  if (group->code) context->current = group->device;
  else error->out_of_memory = false; /* the others would not meet a second time */
  return group->code && watch_for_exit(group, error);
}

bool lc_group_finish(const lc_communicator *group, lc_context *context) {
  for (lc_device *device = context->devices; device; device = device->next)
    if ((device == group->device || has_messages(device, group)) && !lc_wait(device)) return false;
  return true;
}

void lc_group_close(lc_communicator *group, lc_context *context) {
  if (!group) return;
  leave(group, context);
  if (group->process) __cxa_finalize(group);
  free(group);
}

bool lc_combine(const lc_communicator *group, lc_collective how, const lc_array *out,
                const lc_array *in) {
  lc_operand operands[] = {lc_as_target(out), lc_as_source(in)};
  int64_t share = lc_min(lc_size(&out->shape), lc_size(&in->shape));
  lc_command command = {LC_COLLECTIVE,       2, operands, lc_vector(share), .code = group->code,
                        .as.collective = how};
  group->device->unchecked = true;
  return share == 0 || (lc_post_messages(group->device) && lc_enqueue(group->device, &command));
}

static bool add_message(const lc_communicator *group, const lc_array *array, int rank,
                        bool written) {
  lc_operand message = {array->buffer,     array->offset,      .value.i = rank,
                        .dtype = LC_UINT8, .written = written, .stride = {lc_nbytes(array)}};
  return lc_add_message(group, &message);
}

static bool awaits_message(const lc_array *array) {
  lc_span span = lc_span_of(array);
  return lc_size(&array->shape) > 0 && lc_awaits_bytes(array->buffer, span.from, span.to);
}

/* What goes is a copy, so the script may change the array at once. Making it does not end the run
   for another part of the buffer, as when a grid trades its edges. */
bool lc_send_message(const lc_communicator *group, const lc_array *array, int rank) {
  lc_buffer *buffer = array->buffer;
  lc_array copy = {0};
  if (!lc_perform_pending(buffer->device) ||
      (awaits_message(array) && !lc_post_messages(buffer->device)))
    return false;
  bool awaits = buffer->awaits_message;
  buffer->awaits_message = false;
  bool ok = lc_array_like(&copy, array, array->dtype) && lc_assign(&copy, lc_of(array));
  buffer->awaits_message = awaits && buffer->device->messages;
  ok = ok && add_message(group, &copy, rank, false);
  lc_array_close(&copy);
  return ok;
}

bool lc_receive_message(const lc_communicator *group, const lc_array *array, int rank) {
  return lc_prepare_write(array->buffer) &&
         (!awaits_message(array) || lc_post_messages(lc_device_of(array))) &&
         add_message(group, array, rank, true);
}
