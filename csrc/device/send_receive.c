#include "device/send_receive.h"

#include <inttypes.h>

bool lc_add_message(const lc_communicator *group, const lc_operand *message) {
  lc_buffer *buffer = message->buffer;
  lc_device *device = buffer->device;
  if (device->messages && device->messages->group != group && !lc_post_messages(device))
    return false;
  lc_messages *run = device->messages;
  int count = run ? run->count : 0;
  if (!run || count == run->room) {
    run = realloc(run, sizeof *run + (size_t)(2 * count + 8) * sizeof *run->items);
    if (!run) return lc_fail_host_memory(lc_error_of(device));
    *run = (lc_messages){group, count, 2 * count + 8};
    device->messages = run;
  }
  run->items[run->count++] = *message;
  lc_buffer_retain(buffer)->holds++;
  buffer->address_keepers++;
  buffer->awaits_message |= message->written;
  return true;
}

bool lc_awaits_bytes(const lc_buffer *buffer, int64_t from, int64_t to) {
  const lc_messages *run = buffer->device->messages;
  for (int i = 0; buffer->awaits_message && i < run->count; i++) {
    const lc_operand *message = &run->items[i];
    if (message->buffer == buffer && message->offset < to &&
        from < message->offset + message->stride[0])
      return true;
  }
  return false;
}

/* The place of this rank's next send to itself or receive from itself, or the count. */
static int next_own(const lc_messages *run, int place, bool written) {
  while (++place < run->count && (run->items[place].value.i != run->group->member.rank ||
                                  run->items[place].written != written)) {
  }
  return place;
}

static bool copy_own(lc_device *device, const lc_messages *run) {
  for (int sent = -1, received = -1;;) {
    sent = next_own(run, sent, false);
    received = next_own(run, received, true);
    if (sent == run->count || received == run->count)
      return sent == received || lc_fail(lc_error_of(device),
                                         "a rank's %s itself has no %s in the same run of messages",
                                         sent < received ? "send to" : "receive from",
                                         sent < received ? "receive" : "send");
    lc_operand pair[] = {run->items[received], run->items[sent]};
    int64_t bytes = pair[0].stride[0];
    if (bytes != pair[1].stride[0])
      return lc_fail(lc_error_of(device),
                     "a rank sends itself %" PRId64 " bytes, but receives %" PRId64,
                     pair[1].stride[0], bytes);
    lc_command copy = {LC_TRANSFER, 2, pair, .shape = {1, {bytes}}};
    if (bytes > 0 && !device->backend->submit(device->self, &copy)) return false;
  }
}

/* Moves those that really travel to the front, in their order. */
static int gather_travellers(lc_messages *run) {
  int count = 0;
  for (int i = 0; i < run->count; i++) {
    lc_operand message = run->items[i];
    if (message.value.i == run->group->member.rank || message.stride[0] == 0) continue;
    run->items[i] = run->items[count];
    run->items[count++] = message;
  }
  return count;
}

bool lc_post_messages(lc_device *device) {
  lc_messages *run = device->messages;
  if (!run) return true;
  device->messages = NULL;
  for (lc_operand *message = run->items; message < run->items + run->count; message++)
    message->data = lc_buffer_address(message->buffer, message->offset);
  bool ok = copy_own(device, run);
  lc_command command = {LC_POST, gather_travellers(run), run->items, .code = run->group->code};
  device->unchecked = true;
  /* Other ranks get theirs even if the copies failed. */
  ok = (command.count == 0 || device->backend->submit(device->self, &command)) && ok;
  for (int i = 0; i < run->count; i++) {
    lc_buffer *buffer = run->items[i].buffer;
    buffer->awaits_message = false;
    buffer->address_keepers--;
    lc_buffer_unhold(buffer);
    lc_buffer_drop(buffer);
  }
  free(run);
  return ok;
}
