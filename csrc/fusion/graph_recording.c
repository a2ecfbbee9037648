#include "fusion/graph_recording.h"

#include <stdlib.h>
#include <string.h>

#include "device/bytes_moved.h"
#include "device/queue.h"
#include "device/send_receive.h"
#include "device/transfer.h"
#include "fusion/overwrite.h"
#include "fusion/window.h"

typedef struct {
  lc_buffer *buffer;
  bool written;
  bool held; /* always while recording; afterwards, for temporaries that the function freed */
} buffer_use;

struct lc_graph {
  lc_context *context;
  lc_device *device; /* null until the first command */
  uint64_t serial;
  lc_command *commands;
  size_t command_count, command_room;
  buffer_use *uses;
  size_t use_count, use_room;
  lc_buffer *scratch; /* the largest so far, and one of the uses */
  int64_t traffic;
  bool complete;
  void *code;
  lc_array random_state;
  lc_generator generator;
  bool seeded;
};

lc_graph *lc_graph_begin(lc_context *context) {
  if (!lc_check_not_recording(context, "record another graph") || !lc_store_all(context))
    return NULL;
  for (lc_device *device = context->devices; device; device = device->next)
    if (!lc_post_messages(device)) return NULL;
  lc_graph *graph = lc_new(&context->error, 1, sizeof *graph);
  if (graph) *graph = (lc_graph){.context = context, .serial = ++context->serial};
  context->recording = graph;
  return graph;
}

/* The list with room for one more item, or null. */
static void *grown(lc_graph *graph, void *items, size_t count, size_t *room, size_t size) {
  if (count < *room) return items;
  void *larger = realloc(items, (2 * count + 8) * size);
  if (larger) *room = 2 * count + 8;
  else lc_fail_host_memory(&graph->context->error);
  return larger;
}

static bool use(lc_graph *graph, lc_buffer *buffer, bool written) {
  if (!buffer) return true;
  if (buffer->recorded_in != graph->serial) {
    buffer_use *uses = grown(graph, graph->uses, graph->use_count, &graph->use_room, sizeof *uses);
    if (!uses) return false;
    graph->uses = uses;
    buffer->recorded_in = graph->serial;
    buffer->recorded_at = graph->use_count++;
    buffer->holds++;
    buffer->address_keepers++;
    uses[buffer->recorded_at] = (buffer_use){lc_buffer_retain(buffer), false, true};
  }
  graph->uses[buffer->recorded_at].written |= written;
  return true;
}

/* Commands run in order, so they can share their scratch memory. */
static bool share_scratch(lc_graph *graph, lc_command *command) {
  if (!graph->scratch || graph->scratch->bytes < command->scratch_bytes) {
    lc_buffer *larger =
        lc_buffer_allocated(graph->device, LC_DEVICE_MEMORY, command->scratch_bytes);
    bool kept = larger && use(graph, larger, true);
    lc_buffer_drop(larger);
    if (!kept) return false;
    graph->scratch = larger;
  }
  command->scratch = lc_buffer_address(graph->scratch, 0);
  return true;
}

bool lc_graph_record(lc_graph *graph, lc_device *device, lc_command *command) {
  lc_error *error = &graph->context->error;
  if (graph->device && graph->device != device)
    return lc_fail(error, "a graph cannot use different devices, %s and %s", graph->device->name,
                   device->name);
  graph->device = device;
  for (int i = 0; i < command->count; i++)
    if (!use(graph, command->operands[i].buffer, command->operands[i].written)) return false;
  if (command->scratch_bytes > 0 && !share_scratch(graph, command)) return false;

  lc_command *commands =
      grown(graph, graph->commands, graph->command_count, &graph->command_room, sizeof *commands);
  if (!commands) return false;
  graph->commands = commands;
  void *parts = lc_new(error, 1, lc_parts_bytes(command) + 1);
  if (!parts) return false;
  lc_command kept = lc_copy_command(command, parts);
  graph->traffic += lc_traffic(command);
  lc_rows_retain(kept.rows);
  if (kept.code_owner) kept.code_owner->references++;
  commands[graph->command_count++] = kept;
  return true;
}

lc_generator *lc_graph_generator(lc_graph *graph, lc_device *device, const lc_array **base) {
  if (graph->seeded) return &graph->generator;
  *base = &graph->random_state;
  if (graph->random_state.buffer ||
      lc_array_new(&graph->random_state, device, LC_INT64, lc_vector(2)))
    return &graph->generator;
  lc_array_close(&graph->random_state);
  return NULL;
}

void lc_graph_seed(lc_graph *graph, uint64_t seed) {
  graph->generator = (lc_generator){seed};
  graph->seeded = true;
}

static bool check_buffers(const lc_graph *graph) {
  for (size_t i = 0; i < graph->use_count; i++)
    if (graph->uses[i].buffer->freed && !graph->uses[i].held)
      return lc_fail(&graph->context->error, "the graph uses an array that was freed");
  return true;
}

bool lc_graph_end(lc_graph *graph) {
  if (!lc_store_all(graph->context)) return false;
  graph->context->recording = NULL;
  for (size_t i = 0; i < graph->use_count; i++) {
    buffer_use *entry = &graph->uses[i];
    entry->held = entry->buffer->freed && entry->buffer->serial > graph->serial;
    entry->buffer->awaits_replay |= entry->written && entry->buffer->serial > graph->serial;
    if (!entry->held) lc_buffer_unhold(entry->buffer);
  }
  if (!check_buffers(graph)) return false;
  bool captures = graph->command_count > 0 && graph->device->backend->capture;
  if (captures)
    graph->code =
        graph->device->backend->capture(graph->device->self, graph->commands, graph->command_count);
  graph->complete = !captures || graph->code || graph->context->error.out_of_memory;
  return graph->complete;
}

static bool send_generator(lc_graph *graph) {
  uint64_t state[] = {graph->context->generator.seed, graph->context->generator.draw};
  void *staged = lc_stage(graph->device, sizeof state);
  return staged && lc_upload(graph->random_state.buffer, 0, memcpy(staged, state, sizeof state),
                             sizeof state);
}

/* A replay that was interrupted has updated only some of its arrays. */
static bool fail_replay(const lc_graph *graph) {
  for (size_t i = 0; graph->context->error.interrupted && i < graph->use_count; i++)
    if (graph->uses[i].written) lc_buffer_invalidate(graph->uses[i].buffer);
  return false;
}

const lc_buffer *lc_graph_buffer(const lc_graph *graph, size_t index) {
  return graph && index < graph->use_count ? graph->uses[index].buffer : NULL;
}

bool lc_graph_replay(lc_graph *graph) {
  lc_device *device = graph->device;
  if (!lc_check_not_recording(graph->context, "replay a graph") || !check_buffers(graph))
    return false;
  /* A capture that lacked memory is made now, by a call that can collect and be repeated. */
  if (!graph->code && graph->command_count > 0 && device->backend->capture &&
      !(graph->code =
            device->backend->capture(device->self, graph->commands, graph->command_count)))
    return false;
  for (size_t i = 0; i < graph->use_count; i++) {
    const buffer_use *each = &graph->uses[i];
    if (each->written) each->buffer->awaits_replay = false;
    else if (!lc_check_has_values(each->buffer)) return false;
    if ((each->written && !lc_prepare_write(each->buffer)) ||
        (each->buffer->awaits_message && !lc_post_messages(device)))
      return false;
  }
  if (graph->random_state.buffer && !send_generator(graph)) return false;

  lc_command whole = {.kind = LC_REPLAY, .code = graph->code};
  const lc_command *commands = graph->code ? &whole : graph->commands;
  for (size_t i = 0; i < (graph->code ? 1 : graph->command_count); i++) {
    device->unchecked = true;
    if (!device->backend->submit(device->self, &commands[i])) return fail_replay(graph);
  }
  if (device) device->env.bytes += graph->traffic;
  if (graph->seeded) graph->context->generator = graph->generator;
  else graph->context->generator.draw += graph->generator.draw;
  return true;
}

void lc_graph_close(lc_graph *graph) {
  if (!graph) return;
  if (graph->context->recording == graph) {
    graph->context->recording = NULL;
    for (lc_device *device = graph->context->devices; device; device = device->next)
      lc_abandon_all(device);
  }
  if (graph->code) graph->device->backend->unload(graph->device->self, graph->code);
  for (size_t i = 0; i < graph->command_count; i++) {
    lc_command *command = &graph->commands[i];
    lc_counted_drop(command->code_owner);
    lc_rows_drop(command->rows);
    free(command->operands);
  }
  for (size_t i = 0; i < graph->use_count; i++) {
    lc_buffer *buffer = graph->uses[i].buffer;
    /* What a failed recording made will never get its values. */
    if (!graph->complete && buffer->serial > graph->serial) lc_buffer_free(buffer);
    buffer->address_keepers--;
    if (graph->uses[i].held) lc_buffer_unhold(buffer);
    lc_buffer_drop(buffer);
  }
  lc_array_close(&graph->random_state);
  free(graph->commands);
  free(graph->uses);
  free(graph);
}
