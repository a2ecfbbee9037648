#include "fusion/snapshot.h"

#include "device/context.h"
#include "fusion/calls/construct.h"

void lc_snapshot_join(lc_snapshot *snapshot) {
  lc_buffer *buffer = snapshot->array.buffer;
  snapshot->array.readonly = true;
  snapshot->is_recorded = buffer->device->context->recording != NULL;
  if ((snapshot->next = buffer->snapshots)) snapshot->next->link = &snapshot->next;
  *(snapshot->link = &buffer->snapshots) = snapshot;
}

void lc_snapshot_leave(lc_snapshot *snapshot) {
  if (!snapshot->link) return;
  if ((*snapshot->link = snapshot->next)) snapshot->next->link = snapshot->link;
  snapshot->link = NULL;
}

/* With the snapshots' own dtype and shape, the copy merges into what reads them. */
static bool copy_all(lc_array *copy, lc_buffer *buffer) {
  const lc_array *some = &buffer->snapshots->array;
  lc_array all = {buffer, .dtype = some->dtype};
  for (const lc_snapshot *each = buffer->snapshots; each; each = each->next)
    if (each->array.dtype != some->dtype) all.dtype = LC_UINT8;
  int64_t size = (int64_t)buffer->bytes / lc_width(all.dtype);
  lc_set_row_major(&all, lc_size(&some->shape) == size ? some->shape : lc_vector(size));
  lc_call call = lc_cast_call(&all, all.dtype);
  return lc_defer(&call, copy);
}

/* A recorded write is yet to happen, so older snapshots move when the graph is replayed. */
bool lc_move_snapshots(lc_buffer *buffer) {
  bool ok = true, is_recording = buffer->device->context->recording != NULL;
  lc_array copy = {0};
  for (lc_snapshot *each = buffer->snapshots, *next; each; each = next) {
    next = each->next;
    if (is_recording && !each->is_recorded) continue;
    if (!copy.buffer && !(ok = copy_all(&copy, buffer))) break;
    lc_snapshot_leave(each);
    each->array.buffer = lc_buffer_retain(copy.buffer);
    lc_buffer_drop(buffer);
  }
  lc_array_close(&copy);
  return ok;
}
